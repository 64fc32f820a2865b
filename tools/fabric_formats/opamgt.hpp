#pragma once

// libopamgt's headers expect their user to describe the platform.
#define LINUX
#define IB_STACK_OPENIB
#define CPU_LE

// opamgt.h includes these inside extern "C", where their templates are not allowed.
#include <infiniband/umad.h>
#include <infiniband/verbs.h>

#include <opamgt.h>
#include <opamgt_sa.h>
