// The C++20 interface, in namespace dartx: header-only, over the C calls. Failures throw dartx::Error.
//
// An object that is created collectively is destroyed collectively, during unwinding too. So an exception that only
// some units throw must be caught inside such an object's scope, or not at all, which ends the job.
#pragma once

#include <dash/dart/if/dartx/allocation.hpp>
#include <dash/dart/if/dartx/atomic.hpp>
#include <dash/dart/if/dartx/collectives.hpp>
#include <dash/dart/if/dartx/error.hpp>
#include <dash/dart/if/dartx/future.hpp>
#include <dash/dart/if/dartx/local_allocation.hpp>
#include <dash/dart/if/dartx/pointer.hpp>
#include <dash/dart/if/dartx/reductions.hpp>
#include <dash/dart/if/dartx/team.hpp>
#include <dash/dart/if/dartx/types.hpp>
#include <dash/dart/if/dartx/when_all.hpp>
