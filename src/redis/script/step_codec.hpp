#pragma once

// Each step's fields and result, as the modules that steps.lua names read and write them.

#include <cstdint>
#include <string>

#include "redis/script/bytes.hpp"
#include "redis/script/manifest.hpp"
#include "redis/script/steps.hpp"

namespace weir::redis {

/// Sixteen hexadecimal digits.
std::string node_text(NodeId node);

RuleAsk ask_of(const Decide& step, const Want& want);
/// Whether it takes no slot and leaves no record. Unless it wants receipts, it can then be run with others like it.
bool only_counts(const Decide& step);

/// A Decide's second byte is how many times to run it, and starts as 1.
void write_step(const Step& step, Manifest& manifest, ByteWriter& out);

/// Whether a step's result can begin with this byte.
inline bool is_status(std::uint8_t byte) { return byte <= 1; }
/// Sets `spoiled`, and is true if a result follows.
bool read_status(Step& step, ByteReader& in);
void read_readings(Decide& step, ByteReader& in);
/// For a Decide, gives how many of its repeats passed.
int read_result(Step& step, ByteReader& in);

}  // namespace weir::redis
