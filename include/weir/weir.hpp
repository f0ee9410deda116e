#pragma once

// All of weir::core.

#include "weir/algorithm.hpp"
#include "weir/bounds.hpp"
#include "weir/clock.hpp"
#include "weir/decision.hpp"
#include "weir/engine.hpp"
#include "weir/error.hpp"
#include "weir/explanation.hpp"
#include "weir/guard.hpp"
#include "weir/keyed_limiter.hpp"
#include "weir/later.hpp"
#include "weir/limiter.hpp"
#include "weir/permit.hpp"
#include "weir/policy.hpp"
#include "weir/protection.hpp"
#include "weir/request.hpp"
#include "weir/schedule.hpp"
#include "weir/stats.hpp"
#include "weir/store.hpp"
#include "weir/wait.hpp"
