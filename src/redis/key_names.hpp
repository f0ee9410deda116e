#pragma once

// The names of weir's keys in Redis, format 1. TAG is empty except on a Cluster.
//
//   PREFIX:1:TAGpolicy:limit:algorithm[:value]...   a limit's state; values in the order of their attributes' names
//   PREFIX:1:TAG:space:algorithm:key                an Item's state
//   PREFIX:1:TAG%ticket:HEX                         a ticket's record
//   PREFIX:1:TAG%id:HEX                             the first answer to a request with an id
//   PREFIX:1:TAG%nodes                              the nodes that are alive
//   PREFIX:1:TAG%board:NAME                         what servers tell each other; see server/admin/fleet.hpp
//
// In names and values, % : { } space and bytes outside printable ASCII are written %XX, so no two keys meet. A
// missing value is %none, and values that come to more than 128 bytes are %sha and a digest.

#include <string>
#include <string_view>

#include "engine/backend.hpp"
#include "redis/client/client.hpp"
#include "redis/shared_rule.hpp"

namespace weir::redis {

/// "policy:limit:algorithm".
std::string stem_of(const detail::RuleSpec& spec);
/// Stands for the request and its id, on every node alike.
std::string digest_of(const Request& request, const detail::Terms& terms);

struct KeyName {
  std::string text;
  Tag tag = 0;
};

class KeyNames {
 public:
  /// What every key and channel of `prefix` begins with.
  static std::string root_of(std::string_view prefix) { return std::string(prefix) + ":1:"; }

  KeyNames(std::string_view prefix, const Client& client) : root_(root_of(prefix)), client_(client) {}

  [[nodiscard]] const std::string& root() const { return root_; }

  /// The tag is a hash of the policy and the values, so limits with the same values are decided in one call.
  [[nodiscard]] KeyName state(const SharedRule& rule, const Attributes& attrs) const;
  [[nodiscard]] KeyName item(const SharedRule& rule, std::string_view key) const {
    return state(rule, {{"key", key}});
  }
  [[nodiscard]] KeyName record(Ticket ticket) const;
  [[nodiscard]] std::string memo(Tag tag, std::string_view digest) const;
  [[nodiscard]] KeyName roster() const;
  [[nodiscard]] KeyName board(std::string_view name) const;

  /// One whose record has that tag.
  [[nodiscard]] Ticket new_ticket(Tag tag) const;
  [[nodiscard]] Tag tag_for(std::string_view text) const;

 private:
  [[nodiscard]] std::string begin(Tag tag, std::size_t more) const;

  std::string root_;
  const Client& client_;
};

}  // namespace weir::redis
