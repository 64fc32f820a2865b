#pragma once

#include <functional>

namespace fletch::test {

/// Collective. Runs `body` on unit 0 while the last unit stays outside MPI and the runtime. The test fails if `body`
/// waits for that unit.
void run_while_target_sleeps(const std::function<void()>& body);

}  // namespace fletch::test
