#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redis/script/steps.hpp"

namespace weir::redis {

/// A rule, and what a step wants of it.
struct RuleAsk {
  const ScriptRule* rule = nullptr;
  std::int64_t cost = 0;
  std::int64_t ahead = 0;
  Micros max_delay = 0;
  Micros life = 0;
  Priority priority = Priority::normal;

  bool operator==(const RuleAsk&) const = default;
};

/// The first byte of a bucket at the usual rates, which cells.lua calls narrow.
inline constexpr std::uint8_t narrow_bucket = 0xB1;
/// Whether the rule's keys are such buckets.
bool is_narrow_bucket(const detail::Rule& rule);

/// The keys, rules and asks of one call. Each is sent once, and steps name it by its number.
class Manifest {
 public:
  struct Key {
    static constexpr int untouched = -1;
    static constexpr int unrepeatable = -2;

    std::string_view name;
    int number = 0;  ///< from 1 up for strings, which one MGET reads, and from -1 down for the rest
    // The last run of each kind to touch it: see ScriptCall.
    int last_plain_run = untouched;
    int last_step_run = untouched;
  };

  using Keys = detail::InlineList<Key*, bounds::max_limits>;

  struct ListedRule {
    const ScriptRule* rule;
    std::size_t argument;
  };

  /// How many times keys have been named.
  struct Uses {
    int strings = 0;
    int others = 0;
  };

  static constexpr std::size_t ask_size = 93;

  explicit Manifest(std::size_t expected_keys);

  /// What these give lasts until the next key is added.
  Key& key(std::string_view name, bool is_string);
  Key& key(const Target& target);
  Keys keys(const std::vector<Want>& wants);
  /// A call needs a key by which to find its primary. This is it, if no step has one.
  void steer_by(std::string_view name) { spare_key_ = name; }
  std::size_t ask(const RuleAsk& ask);

  void list_keys(std::vector<std::string_view>& names) const;
  [[nodiscard]] Uses uses() const { return uses_; }
  [[nodiscard]] std::size_t strings() const { return strings_; }
  [[nodiscard]] const std::vector<ListedRule>& rules() const { return rules_; }
  [[nodiscard]] std::size_t asks() const { return asks_.size(); }
  void write_asks(std::string& text) const;

 private:
  [[nodiscard]] std::uint32_t& place_of(std::string_view name);
  std::size_t argument_of(const ScriptRule* rule);

  std::vector<Key> keys_;
  std::vector<std::uint32_t> places_;  ///< a hash table of indexes into `keys_`, plus one
  std::size_t strings_ = 0;
  Uses uses_;
  std::string_view spare_key_;
  std::vector<ListedRule> rules_;
  std::size_t next_argument_ = 4;
  std::vector<std::pair<RuleAsk, std::size_t>> asks_;  ///< each with its rule's argument
};

}  // namespace weir::redis
