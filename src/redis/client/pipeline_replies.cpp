// What each reply means for the items of its call.

#include <algorithm>
#include <array>

#include "redis/client/pipeline.hpp"

namespace weir::redis::transport {
namespace {

/// Further tries come after a pause, so that nodes which disagree are not flooded.
constexpr std::uint32_t prompt_tries = 4;

/// Redis raises these before a script starts, or at its first write.
constexpr std::array<std::string_view, 10> refusals{"BUSY",       "CLUSTERDOWN", "CROSSSLOT", "LOADING",
                                                    "MASTERDOWN", "MISCONF",     "NOAUTH",    "NOPERM",
                                                    "NOREPLICAS", "OOM"};

bool changed_nothing(const Reply& error) {
  // An ACL can also stop a script at its second write.
  if (error.code() == "NOPERM" && error.text().find("user_script") != std::string_view::npos) return false;
  return std::ranges::count(refusals, error.code()) > 0;
}

/// From "MOVED 3999 host:port". With no host, it is that of the node which says so.
std::optional<Address> redirect_target(std::string_view error, const Address& source) {
  const std::string_view target = error.substr(error.rfind(' ') + 1);
  const std::size_t colon = target.rfind(':');
  const auto port = colon == std::string_view::npos ? std::nullopt : parse_port(target.substr(colon + 1));
  if (!port) return std::nullopt;
  return announced(target.substr(0, colon), *port, source);
}

}  // namespace

void Pipeline::take(const Reply& reply) {
  if (flights_.empty()) throw Broken("it sent a reply that nothing asked for");
  if (std::exchange(flights_.front().asking, false)) {
    if (reply.is_error()) workload_.journal.warn_rarely("ASKING", "Redis refuses ASKING: " + reply.printable());
    return;
  }
  Flight flight = std::move(flights_.front());
  flights_.pop_front();
  workload_.journal.note_latency(Steady::now() - flight.sent);
  if (!flight.call) {
    fail(flight, Fate::unknown, "late", "answered a call that was sent too close to its deadline");
  } else if (reply.is_error()) {
    take_error(flight, reply);
  } else {
    take_result(flight, reply);
  }
}

void Pipeline::take_result(Flight& flight, const Reply& reply) {
  bool ran = false;
  try {
    if (!reply.is_string()) throw std::runtime_error("it is not a string");
    ran = flight.call->unpack(reply.text());
  } catch (const std::exception& error) {
    return fail(flight, Fate::unknown, "unpack", std::string("gave a reply that makes no sense: ") + error.what());
  }
  if (ran) return settle(flight, Fate::done);
  send_again(flight);
}

void Pipeline::take_error(Flight& flight, const Reply& reply) {
  const std::string_view code = reply.code();
  if (code == "MOVED" || code == "ASK") return redirect(flight, reply);
  if (code == "TRYAGAIN") return split_or_delay(flight);
  if (code == "NOSCRIPT") {
    script_sent_ = false;
    return send_again(flight);
  }
  if (code == "READONLY") {
    retiring_ = true;
    departures.doubt = true;
    return send_again(flight);
  }
  if (code == "CLUSTERDOWN") departures.doubt = true;
  if (changed_nothing(reply)) return fail(flight, Fate::not_run, code, "refused a call: " + reply.printable());
  fail(flight, Fate::unknown, "script", "failed a call: " + reply.printable());
}

void Pipeline::redirect(Flight& flight, const Reply& reply) {
  const std::optional<Address> target = redirect_target(reply.text(), connection_->address());
  if (!target) return fail(flight, Fate::not_run, "redirect", "redirects to nowhere: " + reply.printable());
  for (Item& item : flight.items) {
    item.asking = reply.code() == "ASK";
    if (allow_retry(item, false)) departures.detours.push_back({item, target});
  }
}

/// While a slot moves, a call runs only if its keys are all on one side. A single key always is.
void Pipeline::split_or_delay(Flight& flight) {
  for (Item& item : flight.items) {
    item.asking = false;
    item.alone = true;
    if (allow_retry(item, flight.items.size() == 1)) departures.detours.push_back({item, std::nullopt});
  }
}

/// Ahead of newer items, which are held back until the other calls in flight have had their replies too.
void Pipeline::send_again(Flight& flight) {
  std::erase_if(flight.items, [&](Item& item) { return !allow_retry(item, false); });
  unsent_.insert(unsent_.begin() + static_cast<std::ptrdiff_t>(returned_), flight.items.begin(),
                 flight.items.end());
  returned_ += flight.items.size();
}

/// Settles the item if there is no time for another try.
bool Pipeline::allow_retry(Item& item, bool after_pause) {
  if (++item.tries <= prompt_tries && !after_pause) return true;
  item.not_before = Steady::now() + workload_.pause();
  if (item.not_before + workload_.pause() < item.deadline) return true;
  ++workload_.journal.errors;
  workload_.journal.warn_rarely("retries", "Redis at " + connection_->address().text() +
                                               " put a call off until its deadline, as it may while a slot moves");
  departures.settled.emplace_back(item.parcel, Fate::not_run);
  return false;
}

void Pipeline::fail(Flight& flight, Fate fate, std::string_view kind, const std::string& what) {
  ++workload_.journal.errors;
  workload_.journal.warn_rarely(kind, "Redis at " + connection_->address().text() + " " + what);
  settle(flight, fate);
}

void Pipeline::settle(Flight& flight, Fate fate) {
  flight.call.reset();
  for (const Item& item : flight.items) departures.settled.emplace_back(item.parcel, fate);
  flight.items.clear();
}

}  // namespace weir::redis::transport
