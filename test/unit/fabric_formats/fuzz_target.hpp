#pragma once

#include <string>

namespace fletch::fabric::test {

/// Returns whether `text` is a fabric, after planning on it and exporting it. Throws std::logic_error if a message does
/// not name the input, or if a fabric that was accepted does not work.
bool exercise_readers(const std::string& text);

}  // namespace fletch::fabric::test
