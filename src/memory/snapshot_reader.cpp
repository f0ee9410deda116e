#include <algorithm>
#include <memory>
#include <vector>

#include "memory/cell.hpp"
#include "memory/memory_backend.hpp"
#include "memory/snapshot.hpp"
#include "memory/snapshot_blocks.hpp"
#include "weir/error.hpp"

namespace weir {
namespace detail {

class SnapshotReader {
 public:
  explicit SnapshotReader(std::istream& in) : in_(in) {
    if (in_.version() > snapshot_version) {
      throw NewerSnapshot("the snapshot has format " + std::to_string(in_.version()) +
                          ", and this weir reads up to " + std::to_string(snapshot_version));
    }
  }

  std::shared_ptr<MemoryBackend> read(const MemoryOptions& options) {
    Hasher::Secret secret;
    for (std::byte& byte : secret) byte = in_.get<std::byte>();
    store_ = std::make_shared<MemoryBackend>(options, Hasher(secret));
    for (Form form = in_.get<Form>(); form != Form::empty; form = in_.get<Form>()) read_entry(form);
    read_rules();
    register_slots();
    store_->resets_ = in_.get<std::uint64_t>();
    store_->granted_ = true;
    const Moment saved{read_time(), read_time()};
    in_.expect_end();
    store_->time_.resume_from(saved);
    store_->table_.forget_expiries();
    return store_;
  }

 private:
  Fingerprint read_key() { return {in_.get<std::uint64_t>(), in_.get<std::uint32_t>()}; }

  /// One that loading does sums with.
  Micros read_time() {
    const auto time = in_.get<Micros>();
    require_intact(time > -never / 2 && time < never / 2, "a time is out of range");
    return time;
  }

  std::uint32_t using_rule(std::uint32_t id) {
    rules_needed_ = std::max(rules_needed_, std::size_t{id} + 1);
    return id;
  }

  void read_entry(Form form) {
    require_intact(form <= Form::reset, "an entry is of no known kind");
    Entry entry{read_key(), form, {in_.get<std::uint64_t>(), in_.get<std::uint64_t>()}};
    if (form == Form::bucket || form == Form::sliding_log) using_rule(writer_of(entry.cell));
    if (form == Form::pause) {
      store_->note_pause(entry.cell.low % MemoryBackend::pause_groups, static_cast<Micros>(entry.cell.high));
    }
    if (is_boxed(form)) entry.cell.low = pointing_to(read_box(form), 0).low;

    // The rules are not known yet, so nothing may be swept: each key goes in as if it never expired.
    Table& table = store_->table_;
    Shard& shard = table.shard_for(entry.key);
    shard.make_room(entry.key, store_->time_);
    table.usage().resize_box(0, boxed_bytes(form, entry.cell));
    const auto [slot, stamp] = table.find(entry.key);
    if (slot == nullptr) return shard.insert(entry, never);
    table.usage().resize_box(boxed_bytes(stamp.form(), slot->cell()), 0);
    free_box(stamp.form(), slot->cell());
    slot->write_and_unlock(stamp.holding(entry.key.high, form), entry.cell);
  }

  void* read_box(Form form) {
    if (form == Form::ticket) return new Grant(read_grant());
    if (form == Form::memo) return new Memo(read_memo());
    const auto count = in_.get<std::uint32_t>();
    const auto note = in_.get<std::uint64_t>();
    require_intact(count > 0, "a window has no entries");
    ring_entries_.clear();
    while (ring_entries_.size() < count) ring_entries_.push_back({in_.get<Micros>(), in_.get<std::uint64_t>()});
    Ring ring;
    for (const Ring::Entry& entry : ring_entries_) ring.push_back(entry);
    ring.note() = note;
    return ring.block();
  }

  Grant read_grant() {
    Grant grant{{}, in_.get<std::uint64_t>(), in_.get<Micros>(), {}};
    grant.receipts.resize(in_.get<std::uint8_t>());
    require_intact(grant.receipts.size() <= bounds::max_limits, "a ticket has too many limits");
    for (Receipt& receipt : grant.receipts) {
      receipt = {read_key(), using_rule(in_.get<std::uint32_t>()), in_.get<std::int64_t>(), in_.get<Micros>(),
                 in_.get<Micros>()};
      charged_keys_.emplace_back(receipt.key, receipt.rule);
    }
    return grant;
  }

  /// Only a ticket says whose a key of slots is.
  void register_slots() {
    Table& table = store_->table_;
    for (const auto& [key, rule] : charged_keys_) {
      const auto [slot, stamp] = table.find(key);
      if (slot != nullptr && stamp.form() == Form::slots) table.shard_for(key).register_slots(key, rule);
    }
  }

  Memo read_memo() {
    const Memo memo{{},
                    in_.get<std::uint32_t>(),
                    in_.get<std::uint8_t>() != 0,
                    in_.get<std::int64_t>(),
                    in_.get<Micros>(),
                    in_.get<Micros>(),
                    {in_.get<std::uint64_t>(), in_.get<std::uint32_t>()}};
    if (memo.rule != Memo::no_rule) using_rule(memo.rule);
    return memo;
  }

  Period read_period() {
    const auto unit = in_.get<Period::Unit>();
    const Duration length{read_time()};
    if (unit == Period::Unit::week) return std::chrono::round<std::chrono::weeks>(length);
    if (unit == Period::Unit::month) return std::chrono::round<std::chrono::months>(length);
    return length;
  }

  Algorithm read_algorithm() {
    const auto kind = in_.get<Algorithm::Kind>();
    require_intact(kind <= Algorithm::Kind::concurrency, "a rule is of no known kind");
    const Period period = read_period();
    Algorithm algorithm(kind, in_.get<std::int64_t>(), period);
    const auto option = [&]<class Value>(Algorithm (Algorithm::*set)(Value) const) {
      if (const auto number = in_.get<std::int64_t>(); number != absent_option)
        algorithm = (algorithm.*set)(static_cast<Value>(number));
    };
    option(&Algorithm::burst);
    option(&Algorithm::queue);
    option(&Algorithm::align);
    option(&Algorithm::margin);
    option(&Algorithm::over);
    option(&Algorithm::lease);
    algorithm.validate();
    return algorithm;
  }

  void read_rules() try {
    const auto count = in_.get<std::uint32_t>();
    require_intact(count >= rules_needed_, "an entry names a rule that is not there");
    std::vector<RuleBook::Record> records;
    while (records.size() < count) {
      records.push_back(
          {{in_.get_text(), in_.get_text(), in_.get<std::uint64_t>(), read_algorithm(), in_.get<Micros>()},
           in_.get<std::uint8_t>() != 0,
           in_.get<std::uint32_t>(),
           in_.get<Micros>()});
      const RuleBook::Record& record = records.back();
      const bool follows =
          record.successor >= records.size() && record.successor < count && record.succeeded_at >= 0;
      require_intact(record.successor == RuleBook::none || follows, "a rule's successor is not there");
    }
    store_->book_.restore(records, store_->hasher_);
  } catch (const InvalidRule& error) {
    require_intact(false, error.what());
  }

  BlockReader in_;
  std::shared_ptr<MemoryBackend> store_;
  std::size_t rules_needed_ = 0;
  std::vector<Ring::Entry> ring_entries_;
  std::vector<std::pair<Fingerprint, std::uint32_t>> charged_keys_;
};

}  // namespace detail

MemoryStore MemoryStore::load(std::istream& snapshot, const MemoryOptions& options) {
  return {Loaded{}, detail::SnapshotReader(snapshot).read(options)};
}

}  // namespace weir
