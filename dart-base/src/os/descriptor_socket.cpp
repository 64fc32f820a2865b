#include "dart-base/src/os/descriptor_socket.hpp"

#include <array>
#include <cstring>

#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

/// A one-byte message with an SCM_RIGHTS control buffer for one descriptor.
struct RightsMessage {
  RightsMessage() {
    header.msg_iov = &payload;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  char byte = 0;
  iovec payload{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

FileDescriptor open_socket() {
  FileDescriptor unix_socket(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!unix_socket) fail_with_errno("cannot open a Unix socket to share memory");
  return unix_socket;
}

bool is_peer_same_user(const FileDescriptor& connection) {
  ucred peer{};
  socklen_t length = sizeof(peer);
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

}  // namespace

DescriptorSocket::DescriptorSocket() : listener_(open_socket()) {
  // Autobind: the kernel picks an abstract address, which is released when the process exits.
  address_.name.sun_family = AF_UNIX;
  auto* name = reinterpret_cast<sockaddr*>(&address_.name);
  if (bind(listener_.get(), name, sizeof(sa_family_t)) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), name, &address_.length) != 0) {
    fail_with_errno("cannot listen on a Unix socket to share memory");
  }
}

void DescriptorSocket::send(const Address& to, int descriptor) {
  const FileDescriptor connection = open_socket();
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&to.name), to.length) != 0) {
    fail_with_errno("cannot connect to the Unix socket of a unit on the same node; do they share a network namespace?");
  }
  if (!is_peer_same_user(connection)) fail(DART_ERR_OTHER, "a unit of the same node belongs to another user");
  RightsMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof(int));
  if (sendmsg(connection.get(), &message.header, MSG_NOSIGNAL) != 1) {
    fail_with_errno("cannot send the shared-memory file descriptor");
  }
}

FileDescriptor DescriptorSocket::receive() {
  while (true) {
    const FileDescriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) fail_with_errno("cannot receive the file descriptor of the node's shared memory");
    RightsMessage message;
    if (!is_peer_same_user(connection)) continue;
    if (recvmsg(connection.get(), &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != 1) continue;
    const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    if (rights == nullptr) {
      fail(DART_ERR_OTHER, "no file descriptor is free for the node's shared memory; raise ulimit -n");
    }
    FileDescriptor received;
    std::memcpy(received.out(), CMSG_DATA(rights), sizeof(int));
    return received;
  }
}

}  // namespace fletch
