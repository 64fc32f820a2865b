// Distributed containers in C++20, on remote calls. Needs the headers of cereal and of tsl::robin_map.
// docs/remote-calls.md has the rules.
//
// Containers are created and destroyed collectively, and can be neither copied nor moved.
#pragma once

#include <dash/dart/if/dartx/distributed_array.hpp>
#include <dash/dart/if/dartx/distributed_map.hpp>
#include <dash/dart/if/dartx/task_pool.hpp>
