#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "dart-base/src/os/file_descriptor.hpp"

namespace fletch {

/// Passes a file descriptor between processes of the same user over a Unix socket. It needs neither /proc nor a file.
class DescriptorSocket {
 public:
  struct Address {
    sockaddr_un name{};
    socklen_t length = sizeof(sockaddr_un);
  };

  DescriptorSocket();

  [[nodiscard]] const Address& address() const { return address_; }
  static void send(const Address& to, int descriptor);
  /// Call once the sender's `send` has returned.
  FileDescriptor receive();

 private:
  FileDescriptor listener_;
  Address address_;
};

}  // namespace fletch
