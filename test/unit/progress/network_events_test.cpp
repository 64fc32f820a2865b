#include "dart-mpi/src/progress/network_events.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

using namespace std::chrono_literals;

/// An epoll set like that of an MPI over TCP, with an eventfd in place of the socket.
class NetworkEventsTest : public testing::Test {
 protected:
  using Clock = std::chrono::steady_clock;

  NetworkEventsTest() {
    epoll_event event{.events = EPOLLIN, .data = {}};
    EXPECT_EQ(epoll_ctl(epoll_set_, EPOLL_CTL_ADD, socket_, &event), 0);
  }
  ~NetworkEventsTest() override {
    close(socket_);
    close(epoll_set_);
  }

  void send() const { EXPECT_EQ(eventfd_write(socket_, 1), 0); }
  [[nodiscard]] bool receive() const {
    eventfd_t count = 0;
    return eventfd_read(socket_, &count) == 0;
  }

 private:
  int epoll_set_ = epoll_create1(0);
  int socket_ = eventfd(0, EFD_NONBLOCK);
};

TEST_F(NetworkEventsTest, WakesForEachRequestIfNoOtherPollerRuns) {
  constexpr auto kInterval = 60ms;
  constexpr int kRequests = 100;
  NetworkEvents events(kInterval);
  std::atomic<int> answered = 0;
  const std::jthread server([&] {
    for (; answered < kRequests; answered.notify_one()) {
      events.wait();
      answered += receive() ? 1 : 0;
    }
  });
  int timeout_count = 0;
  for (int request = 0; request < kRequests; ++request) {
    std::this_thread::sleep_for(1ms);
    const auto start = Clock::now();
    send();
    answered.wait(request);
    timeout_count += Clock::now() - start > kInterval / 2 ? 1 : 0;
  }
  EXPECT_LT(timeout_count, kRequests / 8);
}

TEST_F(NetworkEventsTest, IgnoresAnEpollSetThatStaysReadable) {
  NetworkEvents events(1ms);
  send();
  int wakeup_count = 0;
  for (const auto deadline = Clock::now() + 200ms; Clock::now() < deadline; ++wakeup_count) events.wait();
  EXPECT_LT(wakeup_count, 3000);
}

}  // namespace
}  // namespace fletch
