#pragma once

#include <gtest/gtest.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "test/support/job.hpp"

namespace fletch::test {

/// Sleeps up to 0.3 ms in a timer signal handler about once per millisecond, to inject delays into the runtime's
/// protocols.
class Jitter : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGRTMIN;
    std::signal(SIGRTMIN, inject_delay);
    const timespec period{0, 900'000 + 17'000 * my_rank()};
    const itimerspec schedule{period, period};
    EXPECT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer_), 0);
    EXPECT_EQ(timer_settime(timer_, 0, &schedule, nullptr), 0);
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override { timer_delete(timer_); }

  static void inject_delay(int /*signal*/) {
    const int saved_errno = errno;
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    const timespec pause{0, now.tv_nsec % 997 * 300};
    nanosleep(&pause, nullptr);
    errno = saved_errno;
  }

  timer_t timer_{};
};

}  // namespace fletch::test
