#pragma once

// What Envoy asks and is told, apart from any encoding.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::envoy {

inline constexpr std::size_t max_message_bytes = 256 * 1024;
inline constexpr std::size_t max_descriptors = 256;
inline constexpr std::size_t max_entries = 64;  ///< in one descriptor

/// Throw TooLarge.
void check_message_size(std::size_t bytes);
void check_descriptor_count(std::size_t count);
void check_entry_count(std::size_t count);

/// Numbered as on the wire.
enum class Unit : std::uint8_t { unknown, second, minute, hour, day, month, year, week };
inline constexpr std::array<std::string_view, 8> unit_names{"UNKNOWN", "SECOND", "MINUTE", "HOUR",
                                                            "DAY",     "MONTH",  "YEAR",   "WEEK"};

std::chrono::seconds length_of(Unit unit);
/// `unknown` unless a unit has just this length.
Unit unit_of(std::chrono::microseconds length);
Unit unit_numbered(std::int64_t number);

struct Rate {
  std::uint32_t count = 0;
  Unit unit = Unit::unknown;
};

struct Entry {
  std::string_view key;
  std::string_view value;
};

struct Descriptor {
  std::vector<Entry> entries;
  std::optional<Rate> limit;  ///< in place of the configured one
  std::optional<std::uint64_t> hits;
  bool negative = false;
};

/// A RateLimitRequest. It views its text.
struct Query {
  std::string_view domain;
  std::vector<Descriptor> descriptors;
  std::uint32_t hits = 0;

  /// What a descriptor adds or gives back.
  [[nodiscard]] std::int64_t cost_of(const Descriptor& descriptor) const;
};

/// A google.protobuf.Value.
struct Metadata {
  enum class Kind : std::uint8_t { null, number, text, truth, map, list };

  Kind kind = Kind::map;
  std::string key{};  ///< in the map that holds it
  std::string text{};
  double number = 0;  ///< 1 or 0 for a truth
  std::vector<Metadata> children{};

  /// Adds the entries of another map. Maps under the same key merge, and otherwise the first value stays.
  void merge(const Metadata& other);
};

struct Status {
  bool over = false;
  std::optional<Rate> limit{};
  std::string name{};
  std::uint32_t remaining = 0;
  std::chrono::seconds reset{};  ///< sent with `limit`
};

/// A RateLimitResponse.
struct Answer {
  bool over = false;
  std::vector<Status> statuses;
  std::chrono::seconds retry_after{};  ///< zero for none
  Metadata metadata;                   ///< of the rules that passed
};

inline constexpr std::string_view retry_header = "Retry-After";
/// Where Answer::metadata goes in dynamic_metadata.
inline constexpr std::string_view metadata_key = "metadata";

}  // namespace weir::envoy
