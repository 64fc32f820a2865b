#pragma once

namespace fletch {

/// Ends every process of the job, after the launcher has read this one's output.
[[noreturn]] void abort_job(int exit_code) noexcept;

}  // namespace fletch
