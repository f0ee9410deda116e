#include <mutex>
#include <optional>
#include <vector>

#include "memory/memory_backend.hpp"
#include "memory/snapshot.hpp"
#include "memory/snapshot_blocks.hpp"
#include "memory/transaction.hpp"

namespace weir {
namespace detail {

class SnapshotWriter {
 public:
  SnapshotWriter(MemoryBackend& store, std::ostream& out) : store_(store), out_(out, snapshot_version) {}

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
    const auto micros = [](const std::optional<Duration>& length) {
      return length ? length->count() : absent_option;
    };
    out_.put_text(record.spec.policy);
    out_.put_text(record.spec.limit);
    out_.put(record.spec.condition);
    out_.put(algorithm.kind());
    out_.put(algorithm.period().unit());
    for (const std::int64_t number :
         {algorithm.period().length().count(), algorithm.count(), options.burst.value_or(absent_option),
          options.queue.value_or(absent_option),
          options.align ? static_cast<std::int64_t>(*options.align) : absent_option, micros(options.margin),
          micros(options.over), micros(options.lease), record.spec.keep}) {
      out_.put(number);
    }
    out_.put(static_cast<std::uint8_t>(record.in_force));
    out_.put(record.successor);
    out_.put(record.succeeded_at);
  }

  MemoryBackend& store_;
  BlockWriter out_;
};

}  // namespace detail

void MemoryStore::save(std::ostream& snapshot) const { detail::SnapshotWriter(memory(), snapshot).write(); }

}  // namespace weir
