#pragma once

#include <map>
#include <string>
#include <string_view>

namespace fletch::inspect {

/// Splits `response` into short lines prefixed with `node`, so that it can be reassembled when srun interleaves output
/// or a login script adds its own.
std::string frame_response(std::string_view node, std::string_view response);
/// Reassembles the complete responses in `output`, by node.
std::map<std::string, std::string> reassemble_responses(std::string_view output);

}  // namespace fletch::inspect
