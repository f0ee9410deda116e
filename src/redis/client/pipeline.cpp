#include "redis/client/pipeline.hpp"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <tuple>

namespace weir::redis::transport {
namespace {

/// A reply that takes longer is from a distant Redis, and nothing else should wait for it.
constexpr std::chrono::milliseconds longest_gathering{1};
constexpr int timeouts_in_backlog = 10;

std::string sha1_hex(std::string_view text) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  ::SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::string hex;
  boost::algorithm::hex_lower(digest.begin(), digest.end(), std::back_inserter(hex));
  return hex;
}

/// Items can share a call only if this is the same.
auto route_of(const Item& item) { return std::tuple(item.parcel->tag, !item.asking, !item.alone); }

Instant first_deadline(std::span<const Item> items) {
  return items.empty() ? Instant::max() : std::ranges::min(items, {}, &Item::deadline).deadline;
}

}  // namespace

Workload::Workload(Packer& its_packer, const RedisOptions& options)
    : packer(its_packer), digest(sha1_hex(packer.source())), timeout(options.timeout), journal(options.log) {}

Steady::duration Workload::pause() const {
  return std::min<Steady::duration>(timeout / 8, std::chrono::milliseconds{10});
}

void Pipeline::attach(std::unique_ptr<Connection> connection) {
  connection_ = std::move(connection);
  script_sent_ = false;
  retiring_ = false;
}

void Pipeline::retire() {
  retiring_ = true;
  end_backlog();
  if (flights_.empty()) connection_.reset();
}

std::size_t Pipeline::detach() {
  const std::size_t unanswered = flights_.size();
  if (unanswered > 0) connection_->discard_unsent();
  connection_.reset();
  end_backlog();
  workload_.journal.errors += unanswered;
  for (Flight& flight : flights_) settle(flight, Fate::unknown);
  flights_.clear();
  return unanswered;
}

void Pipeline::add(std::vector<Item>& items) {
  const bool fits = backlog_.empty() && in_window() + items.size() <= window;
  if (!fits && connected() && !retiring_) {
    backlog_.insert(backlog_.end(), items.begin(), items.end());
  } else if (unsent_.empty()) {
    unsent_.swap(items);
  } else {
    unsent_.insert(unsent_.end(), items.begin(), items.end());
  }
  items.clear();
}

std::size_t Pipeline::in_window() const {
  std::size_t count = unsent_.size();
  for (const Flight& flight : flights_) count += flight.items.size();
  return count;
}

/// Half a window at a time, so that calls stay large. An item that has waited too long keeps its deadline.
void Pipeline::take_from_backlog() {
  const Instant now = Steady::now();
  const std::size_t taken = in_window();
  for (std::size_t room = 2 * taken > window ? 0 : window - taken; !backlog_.empty();) {
    Item& item = backlog_.front();
    if (now < item.deadline + (timeouts_in_backlog - 1) * workload_.timeout) {
      if (room-- == 0) return;
      item.deadline = now + workload_.timeout;
    }
    unsent_.push_back(item);
    backlog_.pop_front();
  }
}

void Pipeline::end_backlog() {
  unsent_.insert(unsent_.end(), backlog_.begin(), backlog_.end());
  backlog_.clear();
}

void Pipeline::send() {
  if (!backlog_.empty()) take_from_backlog();
  if (unsent_.empty() || gathering()) return;
  const Instant now = Steady::now();
  expire_unsent(now);
  if (held_back()) return;
  if (flights_.empty()) check_unused_connection();

  const std::span<const Item> due = line_up(now);
  const std::size_t earlier = flights_.size();
  for (auto first = due.begin(); first != due.end();) {
    const auto last = std::find_if(first + 1, due.end(), [route = route_of(*first)](const Item& item) {
      return item.alone || route_of(item) != route;
    });
    put_calls({first, last});
    first = last;
  }
  unsent_.erase(unsent_.begin(), unsent_.begin() + std::ssize(due));
  returned_ = 0;
  if (flights_.size() == earlier) return;

  workload_.journal.calls += flights_.size() - earlier;
  connection_->transmit();
  const Instant sent = Steady::now();
  for (std::size_t i = earlier; i < flights_.size(); ++i) flights_[i].sent = sent;
  gather_until_ = sent + longest_gathering;
}

/// Brings the items that are due to the front, by route and otherwise in the order they had.
std::span<const Item> Pipeline::line_up(Instant now) {
  std::uint32_t place = 0;
  for (Item& item : unsent_) item.place = place++;
  const auto is_due = [&](const Item& item) { return item.not_before <= now; };
  const auto rank = [&](const Item& item) { return std::tuple(!is_due(item), route_of(item), item.place); };
  if (!std::ranges::is_sorted(unsent_, {}, rank)) std::ranges::sort(unsent_, {}, rank);
  return {unsent_.begin(), std::ranges::partition_point(unsent_, is_due)};
}

/// Once a call is written to a connection that has been closed, nobody can tell that it did not run.
void Pipeline::check_unused_connection() {
  while (connection_->receive()) {
    if (connection_->next()) throw Broken("it sent a reply that nothing asked for");
  }
}

void Pipeline::put_calls(std::span<const Item> items) {
  parcels_.clear();
  for (const Item& item : items) parcels_.push_back(item.parcel);
  for (std::size_t first = 0; first < items.size();) {
    std::unique_ptr<Call> call;
    try {
      call = workload_.packer.pack(std::span(parcels_).subspan(first));
    } catch (const std::exception& error) {
      workload_.journal.warn_rarely("pack", std::string("cannot make a call to Redis: ") + error.what());
      departures.settled.emplace_back(parcels_[first++], Fate::not_run);
      continue;
    }
    const std::span packed = items.subspan(first, call->parcels);
    put_call(std::move(call), packed);
    first += packed.size();
  }
}

void Pipeline::put_call(std::unique_ptr<Call> call, std::span<const Item> items) {
  const bool asking = items.front().asking;
  if (asking) connection_->put({"ASKING"});
  const std::string key_count = std::to_string(call->keys.size());
  if (std::exchange(script_sent_, true)) {
    connection_->put({"EVALSHA", workload_.digest, key_count}, call->keys, call->arguments);
  } else {
    connection_->put({"EVAL", workload_.packer.source(), key_count}, call->keys, call->arguments);
  }
  flights_.push_back({.call = std::move(call),
                      .items = {items.begin(), items.end()},
                      .deadline = first_deadline(items),
                      .asking = asking});
}

Instant Pipeline::first_flight_deadline() const {
  return flights_.empty() ? Instant::max() : std::ranges::min_element(flights_, {}, &Flight::deadline)->deadline;
}

Instant Pipeline::next_event() const {
  Instant first = first_flight_deadline();
  if (gathering()) return std::min(first, gather_until_);
  for (const Item& item : unsent_) first = std::min(first, held_back() ? item.deadline : item.not_before);
  return first;
}

Woken Pipeline::wait(const Bell* bell) const { return connection_->wait(next_event(), bell); }

Woken Pipeline::wait_for_replies(const Bell& bell, Instant until) const {
  return connection_->wait(std::min(until, first_flight_deadline()), &bell);
}

void Pipeline::collect() {
  // Taken before reading, so that a reply counts even if this process was held up past the deadline.
  const Instant now = Steady::now();
  while (connection_->receive()) {
    while (const std::optional<Reply> reply = connection_->next()) take(*reply);
    if (flights_.empty()) break;
  }
  connection_->transmit();
  expire_flights(now);
  if (retiring_) retire();
}

/// A call that left with little time to spare says nothing about Redis, so only its own items give up.
void Pipeline::expire_flights(Instant now) {
  for (Flight& flight : flights_) {
    if (now < flight.deadline) continue;
    if (flight.deadline - flight.sent >= workload_.timeout / 2) {
      const auto limit = std::chrono::duration_cast<std::chrono::milliseconds>(workload_.timeout);
      throw TimedOut("no answer within " + std::to_string(limit.count()) + " ms");
    }
    settle(flight, Fate::unknown);
    flight.deadline = flight.sent + workload_.timeout;
  }
}

void Pipeline::expire_unsent(Instant now) {
  if (drop_unsent(now) == 0) return;
  workload_.journal.warn_rarely("unsent", "requests reached their deadline before they could be sent to Redis");
}

std::size_t Pipeline::drop_unsent(Instant up_to_deadline) {
  const std::size_t dropped = std::erase_if(unsent_, [&](const Item& item) {
    if (item.deadline <= up_to_deadline) departures.settled.emplace_back(item.parcel, Fate::not_run);
    return item.deadline <= up_to_deadline;
  });
  returned_ = std::min(returned_, unsent_.size());
  return dropped;
}

void Pipeline::evict(const std::function<bool(const Item&)>& stray) {
  std::erase_if(unsent_, [&](const Item& item) {
    const bool leaves = stray(item);
    if (leaves) departures.detours.push_back({item, std::nullopt});
    return leaves;
  });
  returned_ = std::min(returned_, unsent_.size());
}

Instant Pipeline::first_unsent_deadline() const { return first_deadline(unsent_); }

}  // namespace weir::redis::transport
