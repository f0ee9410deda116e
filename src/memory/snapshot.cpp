// Format 1, inside the blocks of snapshot_blocks.hpp:
//
//   the hash secret
//   entries: form, key, cell (see cell.hpp), then for a boxed form what it points to; a key may repeat, and the
//            later one stands. Form `empty` ends them
//   the rule book, the count of resets, and the time
//
// The rules and the time come last because decisions and reloads go on while the entries are written.

#include <algorithm>
#include <istream>
#include <memory>
#include <ostream>

#include "memory/memory_backend.hpp"
#include "memory/snapshot_blocks.hpp"
#include "memory/transaction.hpp"
#include "weir/error.hpp"

namespace weir {
namespace detail {
namespace {

constexpr std::uint32_t format_version = 1;
constexpr std::int64_t absent = -1;

}  // namespace

class SnapshotWriter {
 public:
  SnapshotWriter(MemoryBackend& store, std::ostream& out) : store_(store), out_(out, format_version) {}

  void write() {
    const std::lock_guard one_at_a_time(store_.saving_);
    store_.changed_ = false;
    try {
      write_all();
    } catch (...) {
      store_.changed_ = true;
      for (std::size_t index = 0; index < shard_count; ++index) end_visit(store_.table_.shard(index));
      throw;
    }
  }

 private:
  void write_all() {
    for (const std::byte byte : store_.hasher_.secret()) out_.put(byte);
    for (std::size_t index = 0; index < shard_count; ++index) write_shard(store_.table_.shard(index));
    out_.put(Form::empty);

    const std::vector<RuleBook::Record> records = store_.book_.records();
    out_.put(static_cast<std::uint32_t>(records.size()));
    for (const RuleBook::Record& record : records) write_rule(record);
    out_.put(store_.resets_.load());
    const Moment at = store_.time_.read();
    out_.put(at.now);
    out_.put(at.skew);
    out_.flush();
  }

  static void end_visit(Shard& shard) {
    const std::lock_guard lock(shard);
    shard.end_visit();
  }

  void write_shard(Shard& shard) {
    std::vector<Entry> entries;
    entries.reserve(Page::size);
    for (;; entries.clear()) {
      if (const std::lock_guard lock(shard); !shard.visit_next(entries)) return shard.end_visit();
      const Micros now = store_.time_.now();
      for (const Entry& entry : entries) {
        if (is_boxed(entry.form)) {
          write_boxed(entry);
        } else if (expiry_of(entry.form, entry.cell, store_.book_) > now) {
          write_entry(entry);
        }
        out_.flush_if_large();
      }
    }
  }

  void write_key(Fingerprint key) {
    out_.put(key.low);
    out_.put(key.high);
  }

  void write_entry(const Entry& entry) {
    out_.put(entry.form);
    write_key(entry.key);
    out_.put(entry.cell.low);
    out_.put(entry.cell.high);
  }

  void write_boxed(const Entry& entry) {
    Transaction transaction(store_.table_, store_.time_);
    const Transaction::Item& item = transaction.add(entry.key, entry.form);
    const Micros now = transaction.lock().now;
    const Cell cell = without_pinned(entry.form, item.cell);
    if (cell.low == 0 || expiry_of(entry.form, cell, store_.book_) <= now) return;
    write_entry({entry.key, entry.form, {0, cell.high}});
    if (entry.form == Form::ticket) return write_grant(*record_of<Grant>(cell));
    if (entry.form == Form::memo) return write_memo(*record_of<Memo>(cell));
    write_ring(ring_of(cell));
  }

  void write_ring(Ring ring) {
    out_.put(static_cast<std::uint32_t>(ring.size()));
    out_.put(ring.note());
    for (std::size_t index = 0; index < ring.size(); ++index) {
      out_.put(ring[index].time);
      out_.put(ring[index].value);
    }
  }

  void write_grant(const Grant& grant) {
    out_.put(grant.resets);
    out_.put(grant.life);
    out_.put(static_cast<std::uint8_t>(grant.receipts.size()));
    for (const Receipt& receipt : grant.receipts) {
      write_key(receipt.key);
      out_.put(receipt.rule);
      for (const std::int64_t number : {receipt.cost, receipt.mark, receipt.life}) out_.put(number);
    }
  }

  void write_memo(const Memo& memo) {
    out_.put(memo.rule);
    out_.put(static_cast<std::uint8_t>(memo.paced));
    for (const std::int64_t number : {memo.remaining, memo.reset_after, memo.go_at}) out_.put(number);
    write_key({memo.ticket.low, memo.ticket.high});
  }

  /// A time zone is left out: the rules that are loaded next bring their own.
  void write_rule(const RuleBook::Record& record) {
    const Algorithm& algorithm = record.spec.algorithm;
    const Algorithm::Options& options = algorithm.options();
    const auto micros = [](const std::optional<Duration>& length) { return length ? length->count() : absent; };
    out_.put_text(record.spec.policy);
    out_.put_text(record.spec.limit);
    out_.put(record.spec.position);
    out_.put(algorithm.kind());
    out_.put(algorithm.period().unit());
    for (const std::int64_t number :
         {algorithm.period().length().count(), algorithm.count(), options.burst.value_or(absent),
          options.queue.value_or(absent), options.align ? static_cast<std::int64_t>(*options.align) : absent,
          micros(options.margin), micros(options.over), micros(options.lease), record.spec.keep}) {
      out_.put(number);
    }
    out_.put(static_cast<std::uint8_t>(record.in_force));
    out_.put(record.successor);
    out_.put(record.succeeded_at);
  }

  MemoryBackend& store_;
  BlockWriter out_;
};

class SnapshotReader {
 public:
  explicit SnapshotReader(std::istream& in) : in_(in) {
    if (in_.version() > format_version) {
      throw NewerSnapshot("the snapshot has format " + std::to_string(in_.version()) +
                          ", and this weir reads up to " + std::to_string(format_version));
    }
  }

  std::shared_ptr<MemoryBackend> read(const MemoryOptions& options) {
    Hasher::Secret secret;
    for (std::byte& byte : secret) byte = in_.get<std::byte>();
    store_ = std::make_shared<MemoryBackend>(options, Hasher(secret));
    for (Form form = in_.get<Form>(); form != Form::empty; form = in_.get<Form>()) read_entry(form);
    read_rules();
    store_->resets_ = in_.get<std::uint64_t>();
    store_->granted_ = true;
    const Moment saved{in_.get<Micros>(), in_.get<Micros>()};
    in_.expect_end();
    store_->time_.resume_from(saved);
    store_->table_.forget_expiries();
    return store_;
  }

 private:
  Fingerprint read_key() { return {in_.get<std::uint64_t>(), in_.get<std::uint32_t>()}; }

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
    Grant grant{in_.get<std::uint64_t>(), in_.get<Micros>(), std::vector<Receipt>(in_.get<std::uint8_t>())};
    require_intact(grant.receipts.size() <= bounds::max_limits, "a ticket has too many limits");
    for (Receipt& receipt : grant.receipts) {
      receipt = {read_key(), using_rule(in_.get<std::uint32_t>()), in_.get<std::int64_t>(), in_.get<Micros>(),
                 in_.get<Micros>()};
    }
    return grant;
  }

  Memo read_memo() {
    const Memo memo{in_.get<std::uint32_t>(), in_.get<std::uint8_t>() != 0,
                    in_.get<std::int64_t>(),  in_.get<Micros>(),
                    in_.get<Micros>(),        {in_.get<std::uint64_t>(), in_.get<std::uint32_t>()}};
    if (memo.rule != Memo::no_rule) using_rule(memo.rule);
    return memo;
  }

  Period read_period() {
    const auto unit = in_.get<Period::Unit>();
    const Duration length{in_.get<Micros>()};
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
      if (const auto number = in_.get<std::int64_t>(); number != absent)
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
          {{in_.get_text(), in_.get_text(), in_.get<std::uint32_t>(), read_algorithm(), in_.get<Micros>()},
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
};

}  // namespace detail

void MemoryStore::save(std::ostream& snapshot) const { detail::SnapshotWriter(memory(), snapshot).write(); }

MemoryStore MemoryStore::load(std::istream& snapshot, const MemoryOptions& options) {
  return {Loaded{}, detail::SnapshotReader(snapshot).read(options)};
}

}  // namespace weir
