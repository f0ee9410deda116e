#include "redis/client/router.hpp"

#include <algorithm>
#include <set>

#include "weir/error.hpp"

namespace weir::redis::transport {
namespace {

/// Ends the wait for parcels that lead to others without end, or that have a long timeout.
constexpr std::chrono::seconds longest_close{2};
/// How long at least a lane without tags is kept ready, as for a node that a slot is moving to.
constexpr std::chrono::seconds unwanted_lane_life{1};

/// Whose `done` callback this thread is in.
constinit thread_local const Router* settling = nullptr;

}  // namespace

Router::Router(const Dialer& dialer, Workload& workload, Tag tags)
    : dialer_(dialer), workload_(workload), lanes_by_tag_(tags) {}

Router::~Router() { close(); }

void Router::open(const Placement& placement) {
  std::vector<std::string> failures;
  for (const std::optional<Address>& address : placement) {
    if (!address || std::ranges::count(entries_, address, &Entry::address) > 0) continue;
    entries_.push_back({std::make_unique<Lane>(*this, dialer_, workload_), address, Steady::now()});
    const std::optional<std::string> failure = entries_.back().lane->open(*address);
    if (failure) failures.push_back("cannot use Redis at " + address->text() + ": " + *failure);
  }
  if (failures.size() == entries_.size()) throw StoreDown(failures.at(0));
  for (const std::string& failure : failures) workload_.journal.warn(failure);
  place(placement);
}

bool Router::place(const Placement& placement) {
  std::set<std::string> news;
  {
    const std::lock_guard lock(mutex_);
    if (dialer_.url().deployment == Deployment::sentinel && entries_.front().address != placement.front()) {
      entries_.front().address = placement.front();
      entries_.front().lane->aim(placement.front());
      news.insert("Redis at " + placement.front()->text() + " is now the primary");
    }
    for (Tag tag = 0; tag < placement.size(); ++tag) {
      Lane* lane = placement[tag] ? lane_at(*placement[tag]) : nullptr;
      const Lane* old = lane != nullptr ? lanes_by_tag_[tag].exchange(lane) : nullptr;
      if (old != nullptr && old != lane && old->away()) {
        news.insert("Redis at " + placement[tag]->text() + " takes over from a primary that is away");
      }
    }
    spare_unwanted_lanes();
  }
  note_reach();
  for (const std::string& line : news) workload_.journal.note(line);
  return !news.empty();
}

/// Null if no lane can be had.
Lane* Router::lane_at(const Address& address) {
  if (closed_) return nullptr;
  auto entry = std::ranges::find(entries_, address, &Entry::address);
  if (entry == entries_.end()) {
    entry = std::ranges::find_if(entries_, [](const Entry& spare) { return !spare.address; });
    try {
      if (entry == entries_.end()) {
        entry = entries_.insert(entry, {std::make_unique<Lane>(*this, dialer_, workload_), std::nullopt, {}});
      }
    } catch (const Broken&) {
      return nullptr;
    }
    entry->address = address;
    entry->lane->aim(address);
  }
  entry->last_wanted = Steady::now();
  return entry->lane.get();
}

void Router::spare_unwanted_lanes() {
  for (Entry& entry : entries_) {
    if (!entry.address || Steady::now() - entry.last_wanted < unwanted_lane_life) continue;
    if (std::ranges::count(lanes_by_tag_, entry.lane.get(), [](const auto& lane) { return lane.load(); }) > 0)
      continue;
    entry.address.reset();
    entry.lane->aim(std::nullopt);
  }
}

void Router::close() {
  if (closing_.exchange(true)) return;
  const Instant give_up = Steady::now() + longest_close;
  while (unsettled_ > 0 && Steady::now() < give_up) {
    // Parcels may be waiting for the end of a Batch, even this thread's.
    for (Lane* lane : lanes_by_tag_) {
      if (lane != nullptr) lane->flush(false);
    }
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  for (const Entry& entry : entries_) entry.lane->stop();
}

void Router::send(Parcel& parcel) {
  if (++unsettled_ > most_parcels) {
    workload_.journal.warn_rarely("full", "a million requests are waiting for Redis, so more are turned away");
    return settle(parcel, Fate::not_run);
  }
  if (closing_ && settling != this) return settle(parcel, Fate::not_run);
  enqueue(lane_of(parcel.tag), {.parcel = &parcel, .deadline = Steady::now() + workload_.timeout});
}

void Router::enqueue(Lane* lane, const Item& item) {
  if (lane == nullptr || !lane->push(item)) return settle(*item.parcel, Fate::not_run);
  Batch::flush_soon(*lane);
}

void Router::deliver(Departures& departures) {
  if (departures.empty()) return;
  if (std::exchange(departures.doubt, false)) doubt();
  const Batch follow_ups;
  for (const Detour& detour : departures.detours) reroute(detour);
  for (const auto& [parcel, fate] : departures.settled) settle(*parcel, fate);
  departures.detours.clear();
  departures.settled.clear();
}

void Router::reroute(const Detour& detour) {
  const Tag tag = detour.item.parcel->tag;
  Item item = detour.item;
  if (!detour.address) {
    item.asking = false;
    return enqueue(lane_of(tag), item);
  }
  Lane* lane = nullptr;
  if (dialer_.url().deployment == Deployment::cluster) {
    const std::lock_guard lock(mutex_);
    lane = lane_at(*detour.address);
    if (lane != nullptr && !item.asking && lanes_by_tag_[tag].exchange(lane) != lane) {
      doubt();
      note_reach();
    }
  }
  enqueue(lane, item);
}

void Router::settle(Parcel& parcel, Fate fate) {
  const Router* outer = std::exchange(settling, this);
  try {
    std::function(parcel.done)(fate);  // a copy, since it may destroy the parcel
  } catch (const std::exception& error) {
    workload_.journal.warn_rarely("done", std::string("cannot act on an answer from Redis: ") + error.what());
  }
  settling = outer;
  --unsettled_;
}

bool Router::reachable(Tag tag) const {
  const Lane* lane = lane_of(tag);
  return lane != nullptr && !lane->away();
}

bool Router::all_reachable() const {
  return std::ranges::all_of(lanes_by_tag_, [](const Lane* lane) { return lane != nullptr && !lane->away(); });
}

std::vector<Address> Router::primaries() const {
  const std::lock_guard lock(mutex_);
  const std::set<const Lane*> used(lanes_by_tag_.begin(), lanes_by_tag_.end());
  std::vector<Address> addresses;
  for (const Entry& entry : entries_) {
    if (used.contains(entry.lane.get())) addresses.push_back(*entry.address);
  }
  return addresses;
}

bool Router::away(const Address& address) const {
  const std::lock_guard lock(mutex_);
  const auto entry = std::ranges::find(entries_, address, &Entry::address);
  return entry != entries_.end() && entry->lane->away();
}

}  // namespace weir::redis::transport
