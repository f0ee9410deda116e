#include "redis/client/rig.hpp"

#include <numeric>
#include <sstream>

namespace weir::testing {
namespace {

class CountCall : public redis::Call {
 public:
  explicit CountCall(std::span<redis::Parcel* const> packed) {
    for (redis::Parcel* parcel : packed) {
      Count* count = counts_.emplace_back(static_cast<Count*>(parcel));
      keys.insert(keys.end(), count->job.keys.begin(), count->job.keys.end());
    }
    parcels = packed.size();
    trick_ = std::to_string(static_cast<int>(counts_.front()->job.trick));
    arguments = {trick_, counts_.front()->job.ballast};
  }

  bool unpack(std::string_view reply) override {
    Job& first = counts_.front()->job;
    if (reply == "repack") {
      if (first.trick == Trick::ask_once_to_repack) first.trick = Trick::none;
      return false;
    }
    if (!reply.ends_with(first.ballast)) throw std::runtime_error("the ballast is damaged");
    std::istringstream numbers{std::string(reply)};
    for (Count* count : counts_) {
      if (!(numbers >> count->counted)) throw std::runtime_error("not a number");
      for (std::size_t i = 1, other = 0; i < count->job.keys.size(); ++i) numbers >> other;
    }
    return true;
  }

 private:
  std::vector<Count*> counts_;
  std::string trick_;
};

}  // namespace

Count::Count(Job its_job) : job(std::move(its_job)) {
  tag = job.tag;
  done = [this](Fate fate) {
    EXPECT_FALSE(settled());
    fate_ = fate;
    settled_on = std::this_thread::get_id();
    if (job.then) job.then();
    promise_->keep();
  };
}

Fate Count::fate() {
  promise_->wait();
  return fate_;
}

std::string_view CountPacker::source() const {
  return R"(
    local trick = ARGV[1]
    if trick == '1' or trick == '2' then return 'repack' end
    local values = {}
    for i, key in ipairs(KEYS) do values[i] = redis.call('INCR', key) end
    if trick == '3' then error('tripped') end
    if trick == '4' then return 'nonsense' end
    return table.concat(values, ' ') .. ' ' .. ARGV[2])";
}

std::unique_ptr<redis::Call> CountPacker::pack(std::span<redis::Parcel* const> parcels) {
  return std::make_unique<CountCall>(parcels.first(std::min(parcels.size(), most_parcels)));
}

RedisOptions patient(Duration timeout) {
  RedisOptions options;
  options.timeout = timeout;
  return options;
}

Rig::Rig(const std::string& url, RedisOptions options)
    : client(
          url,
          [&] {
            options.log = [this](Severity, std::string_view line) {
              const std::lock_guard lock(mutex_);
              log_.emplace_back(line);
            };
            return options;
          }(),
          packer_) {}

Count& Rig::send(Job job) {
  for (std::string& key : job.keys) key.insert(0, client.tag_text(job.tag));
  std::unique_lock lock(mutex_);
  Count& count = counts_.emplace_back(std::move(job));
  lock.unlock();
  client.send(count);
  return count;
}

Count& Rig::call(Job job) {
  const Batch batch;
  Count& count = send(std::move(job));
  count.fate();
  return count;
}

std::vector<int> Rig::call_together(const std::vector<Job>& jobs) {
  const Batch batch;
  std::vector<Count*> counts(jobs.size());
  std::ranges::transform(jobs, counts.begin(), [&](const Job& job) { return &send(job); });
  std::vector<int> values(jobs.size());
  std::ranges::transform(counts, values.begin(), &Count::value);
  return values;
}

bool Rig::comes_back(Tag tag) const {
  return eventually([&] { return client.reachable(tag); });
}

std::vector<std::string> Rig::log() const {
  const std::lock_guard lock(mutex_);
  return log_;
}

std::function<void(std::string_view)> Mailbox::slot() {
  return [this](std::string_view message) {
    const std::lock_guard lock(mutex_);
    last_ = message;
  };
}

bool Mailbox::gets_through(const RedisServer& server, const std::string& message) {
  return eventually([&] {
    server.command({"PUBLISH", "news", message});
    const std::lock_guard lock(mutex_);
    return last_ == message;
  });
}

std::vector<int> sequence(int first, int last) {
  std::vector<int> numbers(last - first + 1);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

std::string refusal(const std::string& url, const RedisOptions& options) {
  try {
    const Rig rig(url, options);
  } catch (const StoreDown& error) {
    return error.what();
  }
  return "it connected";
}

}  // namespace weir::testing
