#include "redis/client/scout.hpp"

#include <poll.h>

#include <algorithm>

#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::redis::transport {
namespace {

using std::chrono::milliseconds;

/// Behind Sentinels an old primary goes on taking writes for seconds. In a Cluster it redirects them.
constexpr milliseconds sentinel_period{250};
constexpr milliseconds cluster_period{5000};
/// Between looks, while doubts keep coming.
constexpr milliseconds first_pause{10};
constexpr milliseconds longest_pause{250};
/// What an informant gets while there are others to try.
constexpr std::chrono::seconds first_timeout{1};
/// How long an informant is believed that has no news during an outage. It may be cut off itself.
constexpr std::chrono::seconds trust{1};

/// From [host, port, ...].
std::optional<Address> read_node(const Reply& node, const Address& source) {
  const auto port =
      parse_port(node[1].is_string() ? std::string(node[1].text()) : std::to_string(node[1].number()));
  if (!port) return std::nullopt;
  return announced(node[0].text(), *port, source);
}

}  // namespace

Scout::Scout(const Dialer& dialer, Router& router, Journal& journal, const std::vector<HashTag>& tags)
    : dialer_(dialer), router_(router), journal_(journal), tags_(tags), informants_(dialer.url().addresses) {
  router_.open(survey());
  thread_ = start_thread("weir-scout", [this] { run(); });
}

Scout::~Scout() {
  stop_.ring();
  thread_.join();
}

void Scout::run() {
  const milliseconds period = sentinel() ? sentinel_period : cluster_period;
  milliseconds pause = first_pause;
  Instant last_look = Steady::now();
  try {
    while (!wait_for(router_.doubts().descriptor(), POLLIN, &stop_, last_look + period).rung) {
      router_.doubts().clear();
      pause = Steady::now() - last_look < 2 * pause ? std::min(2 * pause, longest_pause) : first_pause;
      look_again();
      last_look = Steady::now();
      if (stop_.wait(last_look + pause)) return;
    }
  } catch (const Interrupted&) {
    return;
  }
}

void Scout::look_again() {
  try {
    const bool news = router_.place(survey());
    if (std::exchange(in_the_dark_, false)) journal_.note("Redis says again where its primaries are");
    const Instant now = Steady::now();
    if (news || router_.all_reachable()) trusted_until_ = now + trust;
    if (now < trusted_until_) return;
    std::ranges::rotate(informants_, informants_.begin() + 1);
    trusted_until_ = now + trust;
  } catch (const StoreDown& error) {
    if (!std::exchange(in_the_dark_, true))
      journal_.warn(std::string(error.what()) + "; a failover would go unnoticed");
  }
}

/// Throws StoreDown with the most telling failure.
Placement Scout::survey() {
  std::ranges::partition(informants_, [&](const Address& address) { return !router_.away(address); });
  std::string failure;
  bool slow = false;
  for (const std::chrono::seconds timeout : {first_timeout, connect_timeout}) {
    for (std::size_t tried = 0; tried < informants_.size(); ++tried) {
      const Address informant = informants_.front();
      try {
        return ask(informant, timeout);
      } catch (const Broken& error) {
        slow = slow || dynamic_cast<const TimedOut*>(&error) != nullptr;
        if (failure.empty() || dynamic_cast<const Rejected*>(&error) != nullptr) {
          failure = (sentinel() ? "cannot use the Sentinel at " : "cannot use Redis at ") + informant.text() +
                    ": " + error.what();
        }
      }
      std::ranges::rotate(informants_, informants_.begin() + 1);
    }
    if (!slow) break;
  }
  throw StoreDown(failure);
}

Placement Scout::ask(const Address& informant, Steady::duration timeout) {
  const Patience patience{Steady::now() + timeout, &stop_};
  // A connection that has anything to read has been closed.
  if (connection_ && (connection_->address() != informant || connection_->wait({}, nullptr).ready))
    connection_.reset();
  try {
    if (!connection_) {
      connection_ = sentinel() ? dialer_.dial_sentinel(informant, patience) : dialer_.dial(informant, patience);
    }
    return sentinel() ? ask_sentinel(patience) : ask_cluster(patience);
  } catch (const Broken&) {
    connection_.reset();
    throw;
  }
}

Placement Scout::ask_sentinel(const Patience& patience) {
  const std::string& name = dialer_.url().primary_name;
  const Reply reply = connection_->ask({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name}, patience);
  if (reply.is_error()) throw Rejected("it refuses SENTINEL GET-MASTER-ADDR-BY-NAME: " + reply.printable());
  const std::optional<Address> primary = read_node(reply, connection_->address());
  if (!primary)
    throw Rejected("it watches no primary named " + detail::quote(name) + "; SENTINEL MASTERS lists them");
  return {primary};
}

Placement Scout::ask_cluster(const Patience& patience) {
  const Reply ranges = connection_->ask({"CLUSTER", "SLOTS"}, patience);
  if (ranges.code() == "NOPERM") throw Rejected("this user may not read the map; its ACL needs +cluster|slots");
  if (ranges.is_error()) throw Broken("it refuses CLUSTER SLOTS: " + ranges.printable());

  Placement placement(tags_.size());
  std::vector<Address> known = dialer_.url().addresses;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Reply range = ranges[i];  // its first slot, its last, its primary, and replicas
    const std::optional<Address> primary = read_node(range[2], connection_->address());
    auto tag = std::ranges::lower_bound(tags_, range[0].number(), {}, &HashTag::slot);
    for (; tag != tags_.end() && tag->slot <= range[1].number(); ++tag) placement[tag - tags_.begin()] = primary;
    for (std::size_t node = 2; node < range.size(); ++node) {
      const std::optional<Address> address = read_node(range[node], connection_->address());
      if (address && std::ranges::count(known, *address) == 0) known.push_back(*address);
    }
  }
  if (std::ranges::none_of(placement, [](const auto& primary) { return primary.has_value(); })) {
    throw Rejected("its Cluster has no slots assigned; redis-cli --cluster create does that");
  }

  const auto among = [](const std::vector<Address>& all, const Address& one) {
    return std::ranges::count(all, one) > 0;
  };
  std::erase_if(informants_, [&](const Address& address) { return !among(known, address); });
  for (const Address& address : known) {
    if (!among(informants_, address)) informants_.push_back(address);
  }
  return placement;
}

}  // namespace weir::redis::transport
