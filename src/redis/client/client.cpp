#include "redis/client/client.hpp"

#include <mutex>
#include <optional>

#include "redis/client/scout.hpp"
#include "redis/client/subscriber.hpp"
#include "weir/error.hpp"

namespace weir::redis {
namespace {

using namespace transport;

std::vector<HashTag> tags_for(const Url& url, std::uint32_t count) {
  if (url.deployment != Deployment::cluster) return {{.text = "", .slot = 0}};
  if (count == 0 || count > RedisOptions::max_hash_tags) throw InvalidRule("hash_tags must be from 1 to 16384");
  return make_hash_tags(count);
}

std::string pattern_for(std::string_view prefix) {
  std::string pattern;
  for (const char letter : prefix) {
    if (std::string_view("*?[]\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern + '*';
}

void erase_matches(Connection& connection, const std::string& pattern) {
  const auto checked = [](Reply reply) {
    if (reply.is_error()) throw Broken(reply.printable());
    return reply;
  };
  std::string cursor = "0";
  do {
    const Reply page = checked(connection.ask({"SCAN", cursor, "MATCH", pattern, "COUNT", "1000"}, {}));
    const Reply keys = page[1];
    // One at a time, since a Cluster takes no command for keys of several slots.
    for (std::size_t i = 0; i < keys.size(); ++i) connection.put({"UNLINK", keys[i].text()});
    for (std::size_t i = 0; i < keys.size(); ++i) checked(connection.await_reply({}));
    cursor = page[0].text();
  } while (cursor != "0");
}

}  // namespace

class Client::Parts {
 public:
  Parts(std::string_view url, const RedisOptions& options, Packer& packer)
      : dialer(parse_url(url), options),
        tags(tags_for(dialer.url(), options.hash_tags)),
        workload(packer, options),
        router(dialer, workload, static_cast<Tag>(tags.size())) {
    if (dialer.url().deployment == Deployment::single) {
      router.open({dialer.url().addresses.front()});
    } else {
      scout.emplace(dialer, router, workload.journal, tags);
    }
  }

  const Dialer dialer;
  const std::vector<HashTag> tags;
  Workload workload;
  Router router;

  std::mutex mutex;
  std::optional<Scout> scout;
  std::optional<Subscriber> subscriber;
  bool closed = false;
};

Client::Client(std::string_view url, const RedisOptions& options, Packer& packer) try
    : parts_(std::make_unique<Parts>(url, options, packer)) {
} catch (const Broken& error) {
  throw StoreDown(std::string("cannot connect to Redis: ") + error.what());
}

Client::~Client() { close(); }

Tag Client::tags() const { return static_cast<Tag>(parts_->tags.size()); }
std::string_view Client::tag_text(Tag tag) const { return parts_->tags[tag].text; }
void Client::send(Parcel& parcel) { parts_->router.send(parcel); }
bool Client::reachable(Tag tag) const { return parts_->router.reachable(tag); }

void Client::listen(std::string channel, std::function<void(std::string_view)> heard) {
  const std::lock_guard lock(parts_->mutex);
  if (parts_->closed) return;
  parts_->subscriber.emplace(parts_->dialer, parts_->router, parts_->workload.journal, std::move(channel),
                             std::move(heard));
}

void Client::erase(std::string_view prefix) {
  if (prefix.empty()) throw InvalidRule("an empty prefix would delete every key");
  for (const Address& primary : parts_->router.primaries()) {
    try {
      erase_matches(*parts_->dialer.dial(primary, {}), pattern_for(prefix));
    } catch (const Broken& error) {
      throw StoreDown("cannot delete keys from Redis at " + primary.text() + ": " + error.what());
    }
  }
}

void Client::close() {
  const std::lock_guard lock(parts_->mutex);
  parts_->closed = true;
  parts_->subscriber.reset();
  parts_->scout.reset();
  parts_->router.close();
}

ClientStats Client::stats() const {
  const Journal& journal = parts_->workload.journal;
  return {parts_->router.all_reachable(), journal.calls, journal.errors, journal.latency(),
          journal.degraded_time()};
}

}  // namespace weir::redis
