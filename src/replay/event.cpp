#include "replay/event.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "weir/error.hpp"

namespace weir::replay {
namespace {

/// What comes before a field's text.
struct Header {
  wire::Word word;
  std::uint32_t member_size;
  std::uint32_t value_size;
};

}  // namespace

Event::Event(std::int64_t line, Time at, wire::Fields fields) : line_(line), at_(at) {
  std::size_t size = 0;
  for (const wire::Field& field : fields) size += sizeof(Header) + field.member.size() + field.value.size();
  content_.resize(size);

  char* next = content_.data();
  for (const auto& [word, member, value] : fields) {
    const Header header{word, static_cast<std::uint32_t>(member.size()), static_cast<std::uint32_t>(value.size())};
    std::memcpy(next, &header, sizeof header);
    next = std::ranges::copy(member, next + sizeof header).out;
    next = std::ranges::copy(value, next).out;
  }
}

Event Event::broken(std::int64_t line, std::string cause) {
  Event event(line);
  event.content_ = std::move(cause);
  return event;
}

void Event::unpack(std::vector<wire::Field>& fields) const {
  if (!at_) throw BadRequest(content_);
  fields.clear();
  std::string_view rest = content_;
  const auto take = [&rest](std::size_t size) { return std::exchange(rest, rest.substr(size)).substr(0, size); };
  while (!rest.empty()) {
    Header header{};
    std::memcpy(&header, take(sizeof header).data(), sizeof header);
    fields.push_back({header.word, take(header.member_size), take(header.value_size)});
  }
}

}  // namespace weir::replay
