#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "redis/script/bytes.hpp"
#include "redis/script/manifest.hpp"
#include "redis/script/redis_clock.hpp"
#include "redis/script/steps.hpp"

namespace weir::redis {

/// One call of the script. Identical decisions, with nothing between them that touches their keys, become one run
/// with a count. Plain runs (see main.lua) go first, so a decision is plain only if no other step has had its key.
class ScriptCall final : public Call {
 public:
  /// `identity` is the script's third argument, and must outlive the call.
  ScriptCall(std::span<Parcel* const> waiting, RedisClock& clock, Micros timeout, std::string_view identity);

  bool unpack(std::string_view reply) override;

 private:
  using Keys = Manifest::Keys;

  struct Member {
    Step* step;
    int next = -1;  ///< in its run
  };

  struct Run {
    int first;
    int last;
    int count;
    std::size_t count_at;  ///< in the text that the script reads
  };

  /// Each gives the work that it adds.
  int add(Step& step, Manifest& manifest);
  int add_plain(Decide& step, Manifest& manifest);
  int add_to_run(Decide& step, Manifest& manifest);
  void start_run(std::vector<Run>& runs, Step& step, std::size_t count_at);
  const Run* join(std::vector<Run>& runs, int Manifest::Key::* last_run, const Keys& its_keys, Decide& step);
  void write_arguments(const Manifest& manifest, Micros timeout, std::string_view identity);

  [[nodiscard]] Decide& decide_at(int member) const { return static_cast<Decide&>(*members_[member].step); }
  void read_plain_run(const Run& run, ByteReader& in);
  void read_run(const Run& run, ByteReader& in);

  RedisClock& clock_;
  Tag tag_;
  Moment sent_;
  bool has_deadline_ = false;
  std::vector<Member> members_;
  std::vector<Run> plain_runs_;
  std::vector<Run> step_runs_;
  std::string plain_text_;
  std::string step_text_;
  std::string head_;
  std::vector<std::string> grids_;
};

}  // namespace weir::redis
