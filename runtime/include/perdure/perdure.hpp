#pragma once

// Everything in perdure::perdure, except <perdure/testing.hpp>.

#include <perdure/allocation_span.hpp>
#include <perdure/coroutine.hpp>
#include <perdure/error.hpp>
#include <perdure/external.hpp>
#include <perdure/facility.hpp>
#include <perdure/files.hpp>
#include <perdure/heap.hpp>
#include <perdure/observed_resource.hpp>
#include <perdure/owner.hpp>
#include <perdure/process_state.hpp>
#include <perdure/runtime.hpp>
#include <perdure/snapshot.hpp>
#include <perdure/trace.hpp>
#include <perdure/version.hpp>
#include <perdure/yield.hpp>
