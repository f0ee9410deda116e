#include "server/resp/calls.hpp"

#include <optional>

#include "text/units.hpp"
#include "text/words.hpp"
#include "wire/answer.hpp"

namespace weir::server::resp {
namespace {

using wire::whole_milliseconds;
using wire::Word;

constexpr auto first_option = static_cast<std::size_t>(Word::attrs);
constexpr auto option_names =
    std::span(wire::word_names).subspan(first_option, static_cast<std::size_t>(Word::op) - first_option);

std::optional<Word> find_option(std::string_view text) {
  for (std::size_t i = 0; i < option_names.size(); ++i) {
    if (option_names[i].size() == text.size() && detail::same_word(option_names[i], text)) {
      return static_cast<Word>(first_option + i);
    }
  }
  return std::nullopt;
}

/// `ticket`, `outcome` and `latency` can name attributes.
bool ends_pairs(wire::Op op, std::string_view name) {
  const std::optional<Word> option = find_option(name);
  return option &&
         (wire::takes_ticket(op) || (option != Word::ticket && option != Word::outcome && option != Word::latency));
}

[[noreturn]] void throw_no_value(std::string_view name) { throw BadRequest(detail::quote(name) + " has no value"); }

}  // namespace

const wire::Call& CallReader::read(wire::Op op, Words words) {
  fields_.clear();
  durations_.clear();
  if (wire::takes_ticket(op)) fields_.push_back({Word::ticket, {}, words[1]});
  for (Words rest = words.subspan(2); !rest.empty();) {
    const std::optional<Word> option = find_option(rest[0]);
    if (!option) throw BadRequest("unknown option " + detail::quote(rest[0]) + "; attributes follow ATTRS");
    if (option == Word::attrs || option == Word::costs) {
      rest = read_pairs(op, *option, rest.subspan(1));
    } else {
      if (rest.size() < 2) throw_no_value(rest[0]);
      fields_.push_back({*option, {}, with_unit(*option, rest[1])});
      rest = rest.subspan(2);
    }
  }
  decoder_.begin(op, words[1]);
  decoder_.add_body(fields_);
  return decoder_.finish();
}

Words CallReader::read_pairs(wire::Op op, Word list, Words words) {
  // The first name after COSTS is never an option, so that a limit called `wait` can be given a cost.
  for (bool first = true; !words.empty(); words = words.subspan(2), first = false) {
    if ((!first || list != Word::costs) && ends_pairs(op, words[0])) break;
    if (words.size() < 2) throw_no_value(words[0]);
    fields_.push_back({list, words[0], words[1]});
  }
  return words;
}

std::string_view CallReader::with_unit(Word word, std::string_view value) {
  const bool is_duration =
      word == Word::wait || word == Word::hold || word == Word::length || word == Word::latency;
  if (!is_duration || value.empty() || value.find_first_not_of("0123456789.") != value.npos) return value;
  return durations_.emplace_back(value) += "ms";
}

void write_decision(const Decision& decision, Writer out) {
  const Reason reason = decision.reason();
  const LimitInfo* limit = decision.limit();
  const std::int64_t refused_for = has_retry_time(reason) ? whole_milliseconds(decision.retry_after()) : -1;
  out.array(7).integer(decision.allowed() ? 1 : 0).integer(limit != nullptr ? decision.remaining() : -1);
  out.integer(decision.allowed() ? 0 : refused_for).integer(whole_milliseconds(decision.reset_after()));
  limit != nullptr ? out.text(limit->name) : out.null();
  decision.allowed() ? out.null() : out.text(to_string(reason));
  decision.ticket() ? out.text(decision.ticket().text()) : out.null();
}

}  // namespace weir::server::resp
