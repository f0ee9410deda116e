#pragma once

// Each step's fields and result, as the modules that steps.lua names read and write them.

#include <string>

#include "redis/script/bytes.hpp"
#include "redis/script/manifest.hpp"
#include "redis/script/steps.hpp"

namespace weir::redis {

/// Sixteen hexadecimal digits.
std::string node_text(NodeId node);

RuleAsk ask_of(const Decide& step, const Want& want);
/// Whether it takes no slot and leaves no record, so that it can be run with others like it.
bool is_repeatable(const Decide& step);

/// A Decide's second byte is how many times to run it, and starts as 1.
void write_step(const Step& step, Manifest& manifest, ByteWriter& out);

/// Sets `spoiled`, and is true if a result follows.
bool read_status(Step& step, ByteReader& in);
void read_readings(Decide& step, ByteReader& in);
/// For a Decide, gives how many of its repeats passed.
int read_result(Step& step, ByteReader& in);

}  // namespace weir::redis
