#include "envoy/json.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>
#include <cmath>
#include <limits>

#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::envoy {
namespace {

namespace json = boost::json;
using detail::quote;

constexpr std::size_t max_nesting = 8;
constexpr double past_exact_doubles = 0x1p53;

/// A member of an object.
class Member {
 public:
  Member(std::string_view name, const json::value& value) : name_(name), value_(&value) {}

  /// A field goes by its name in the .proto, or by that in lowerCamelCase.
  [[nodiscard]] bool is(std::string_view name, std::string_view camel_case = {}) const {
    return name_ == name || (!camel_case.empty() && name_ == camel_case);
  }
  [[noreturn]] void unknown() const { throw BadRequest("unknown field " + quote(name_)); }

  /// null stands for a field's default.
  [[nodiscard]] bool given() const { return !value_->is_null(); }

  [[nodiscard]] std::string_view text() const {
    if (!given()) return {};
    return *expect(value_->if_string(), "a string");
  }
  [[nodiscard]] bool truth() const { return given() && *expect(value_->if_bool(), "true or false"); }

  template <class Number>
  [[nodiscard]] Number number() const {
    constexpr Number most = std::numeric_limits<Number>::max();
    const std::optional<std::uint64_t> whole = given() ? whole_number() : 0;
    if (!whole || *whole > most) fail("a whole number from 0 to " + std::to_string(most));
    return static_cast<Number>(*whole);
  }

  [[nodiscard]] Unit unit() const {
    if (!value_->is_string()) return unit_numbered(number<std::uint32_t>());
    const auto* name = std::ranges::find(unit_names, text());
    if (name == unit_names.end()) fail("a unit such as \"MINUTE\"");
    return unit_numbered(name - unit_names.begin());
  }

  [[nodiscard]] std::vector<Member> members() const {
    std::vector<Member> members;
    for (const auto& pair : *expect(value_->if_object(), "an object"))
      members.emplace_back(pair.key(), pair.value());
    return members;
  }

  [[nodiscard]] std::vector<Member> items(void (*check_count)(std::size_t)) const {
    std::vector<Member> items;
    if (!given()) return items;
    const json::array& array = *expect(value_->if_array(), "an array");
    check_count(array.size());
    for (const json::value& item : array) items.emplace_back(name_, item);
    return items;
  }

 private:
  [[noreturn]] void fail(const std::string& shape) const { throw BadRequest(quote(name_) + " takes " + shape); }

  template <class Shape>
  const Shape* expect(const Shape* found, const char* shape) const {
    if (found == nullptr) fail(shape);
    return found;
  }

  [[nodiscard]] std::optional<std::uint64_t> whole_number() const {
    if (const json::string* digits = value_->if_string()) {
      std::uint64_t number = 0;
      const auto [end, error] = std::from_chars(digits->begin(), digits->end(), number);
      return error == std::errc{} && end == digits->end() ? std::optional(number) : std::nullopt;
    }
    if (const double* real = value_->if_double()) {
      const bool whole = *real >= 0 && *real < past_exact_doubles && std::trunc(*real) == *real;
      return whole ? std::optional(static_cast<std::uint64_t>(*real)) : std::nullopt;
    }
    if (value_->is_uint64()) return value_->get_uint64();
    if (value_->is_int64() && value_->get_int64() >= 0) return value_->get_int64();
    return std::nullopt;
  }

  std::string_view name_;
  const json::value* value_;
};

Entry read_entry(const Member& object) {
  Entry entry;
  for (const Member& member : object.members()) {
    if (!member.is("key") && !member.is("value")) member.unknown();
    (member.is("key") ? entry.key : entry.value) = member.text();
  }
  return entry;
}

Rate read_rate(const Member& object) {
  Rate rate;
  for (const Member& member : object.members()) {
    if (member.is("requests_per_unit", "requestsPerUnit")) {
      rate.count = member.number<std::uint32_t>();
    } else if (member.is("unit")) {
      rate.unit = member.unit();
    } else {
      member.unknown();
    }
  }
  return rate;
}

Descriptor read_descriptor(const Member& object) {
  Descriptor descriptor;
  for (const Member& member : object.members()) {
    if (member.is("entries")) {
      for (const Member& item : member.items(check_entry_count)) descriptor.entries.push_back(read_entry(item));
    } else if (member.is("limit")) {
      if (member.given()) descriptor.limit = read_rate(member);
    } else if (member.is("hits_addend", "hitsAddend")) {
      if (member.given()) descriptor.hits = member.number<std::uint64_t>();
    } else if (member.is("is_negative_hits", "isNegativeHits")) {
      descriptor.negative = member.truth();
    } else {
      member.unknown();
    }
  }
  return descriptor;
}

json::value to_json(const Metadata& metadata) {
  switch (metadata.kind) {
    case Metadata::Kind::null:
      break;
    case Metadata::Kind::number:
      if (std::abs(metadata.number) < past_exact_doubles && std::trunc(metadata.number) == metadata.number) {
        return static_cast<std::int64_t>(metadata.number);
      }
      return metadata.number;
    case Metadata::Kind::text:
      return json::string(metadata.text);
    case Metadata::Kind::truth:
      return metadata.number != 0;
    case Metadata::Kind::map: {
      json::object map;
      for (const Metadata& child : metadata.children) map[child.key] = to_json(child);
      return map;
    }
    case Metadata::Kind::list: {
      json::array list;
      for (const Metadata& child : metadata.children) list.push_back(to_json(child));
      return list;
    }
  }
  return nullptr;
}

const char* code_name(bool over) { return over ? "OVER_LIMIT" : "OK"; }

/// Zeros and empty text are left out.
json::object to_json(const Status& status) {
  json::object object;
  object["code"] = code_name(status.over);
  if (status.limit) {
    json::object& limit = object["currentLimit"].emplace_object();
    if (!status.name.empty()) limit["name"] = status.name;
    if (status.limit->count > 0) limit["requestsPerUnit"] = status.limit->count;
    if (status.limit->unit != Unit::unknown)
      limit["unit"] = unit_names[static_cast<std::size_t>(status.limit->unit)];
  }
  if (status.remaining > 0) object["limitRemaining"] = status.remaining;
  if (status.limit) object["durationUntilReset"] = std::to_string(status.reset.count()) + 's';
  return object;
}

}  // namespace

void read_json_query(std::string_view text, const std::function<void(const Query&)>& use) {
  check_message_size(text.size());
  json::parse_options options;
  options.max_depth = max_nesting;
  boost::system::error_code error;
  const json::value document = json::parse(text, error, {}, options);
  if (error) throw BadRequest("the body is not valid JSON: " + error.message());

  Query query;
  for (const Member& member : Member("the body", document).members()) {
    if (member.is("domain")) {
      query.domain = member.text();
    } else if (member.is("descriptors")) {
      for (const Member& item : member.items(check_descriptor_count))
        query.descriptors.push_back(read_descriptor(item));
    } else if (member.is("hits_addend", "hitsAddend")) {
      query.hits = member.number<std::uint32_t>();
    } else {
      member.unknown();
    }
  }
  use(query);
}

std::string json_answer(const Answer& answer) {
  json::object object;
  object["overallCode"] = code_name(answer.over);
  json::array& statuses = object["statuses"].emplace_array();
  for (const Status& status : answer.statuses) statuses.emplace_back(to_json(status));
  if (answer.retry_after.count() > 0) {
    json::object& header = object["responseHeadersToAdd"].emplace_array().emplace_back(nullptr).emplace_object();
    header["key"] = retry_header;
    header["value"] = std::to_string(answer.retry_after.count());
  }
  if (!answer.metadata.children.empty()) {
    object["dynamicMetadata"].emplace_object()[metadata_key] = to_json(answer.metadata);
  }
  return json::serialize(object);
}

}  // namespace weir::envoy
