#include "redis/key_names.hpp"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <vector>

#include "engine/hasher.hpp"
#include "engine/request_checks.hpp"

namespace weir::redis {
namespace {

constexpr std::size_t longest_plain_values = 128;
constexpr std::size_t digest_bytes = 16;

void append_escaped(std::string& out, std::string_view text) {
  for (const unsigned char byte : text) {
    if (byte > ' ' && byte < 0x7F && byte != '%' && byte != ':' && byte != '{' && byte != '}') {
      out += static_cast<char>(byte);
    } else {
      boost::algorithm::hex_lower(&byte, &byte + 1, std::back_inserter(out += '%'));
    }
  }
}

std::string escaped(std::string_view text) {
  std::string out;
  append_escaped(out, text);
  return out;
}

std::string digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  std::string hex;
  boost::algorithm::hex_lower(bytes.begin(), bytes.begin() + digest_bytes, std::back_inserter(hex));
  return hex;
}

std::string values_of(const SharedRule& rule, const Attributes& attrs) {
  std::string values;
  for (const std::string& name : rule.spec.sharing.per) {
    const Attribute* attribute = detail::find_attribute(attrs, name);
    values += ':';
    if (attribute == nullptr) values += "%none";
    if (attribute != nullptr) append_escaped(values, attribute->value);
  }
  return values.size() <= longest_plain_values ? values : ":%sha" + digest(values);
}

}  // namespace

std::string stem_of(const detail::RuleSpec& spec) {
  using Kind = Algorithm::Kind;
  constexpr std::array<std::string_view, 7> codes{"tb", "lb", "fw", "sw", "sc", "wu", "cc"};
  const Kind kind = spec.algorithm.kind();
  std::string stem = escaped(spec.policy) + ':' + escaped(spec.limit) + ':';
  stem += codes.at(static_cast<std::size_t>(kind));
  if (kind != Kind::fixed_window && kind != Kind::sliding_counter) return stem;
  const detail::Micros period = spec.algorithm.period().length().count();
  return stem + (period % 1'000'000 == 0 ? std::to_string(period / 1'000'000) : std::to_string(period) + "us");
}

std::string digest_of(const Request& request, const detail::Terms& terms) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : request.attrs) fields.push_back(escaped(name) + ':' + escaped(value));
  for (const auto& [limit, cost] : request.costs) fields.push_back(escaped(limit) + "::" + std::to_string(cost));
  std::ranges::sort(fields);
  std::string text = escaped(request.policy) + ' ' + escaped(request.id) + ' ' +
                     std::to_string(request.cost.value_or(1)) + ' ' +
                     std::to_string(terms.action == detail::Action::charge ? -1 : terms.hold);
  for (const std::string& field : fields) (text += ' ') += field;
  return digest(text);
}

Tag KeyNames::tag_for(std::string_view text) const {
  return static_cast<Tag>(XXH3_64bits(text.data(), text.size()) % client_.tags());
}

std::string KeyNames::begin(Tag tag, std::size_t more) const {
  const std::string_view tag_text = client_.tag_text(tag);
  std::string name;
  name.reserve(root_.size() + tag_text.size() + more);
  name.append(root_).append(tag_text);
  return name;
}

KeyName KeyNames::state(const SharedRule& rule, const Attributes& attrs) const {
  const std::string values = values_of(rule, attrs);
  KeyName name{.text = {}, .tag = client_.tags() == 1 ? 0 : tag_for(rule.spec.policy + values)};
  name.text = begin(name.tag, rule.stem.size() + values.size());
  name.text.append(rule.stem).append(values);
  return name;
}

KeyName KeyNames::record(Ticket ticket) const {
  const Tag tag = ticket.high % client_.tags();
  return {begin(tag, 0) + "%ticket:" + ticket.text(), tag};
}

std::string KeyNames::memo(Tag tag, std::string_view digest) const {
  return begin(tag, 0).append("%id:").append(digest);
}

KeyName KeyNames::roster() const { return {begin(0, 0) + "%nodes", 0}; }
KeyName KeyNames::board(std::string_view name) const { return {begin(0, 0).append("%board:").append(name), 0}; }

/// Straight from the kernel, so that a forked child repeats none of its parent's.
Ticket KeyNames::new_ticket(Tag tag) const {
  std::array<std::uint64_t, 2> random{};
  detail::fill_randomly(std::as_writable_bytes(std::span(random)));
  const auto rounds = static_cast<std::uint32_t>(random[1] % (UINT32_MAX / client_.tags()));
  return {random[0], rounds * client_.tags() + tag};
}

}  // namespace weir::redis
