#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::bench {

enum class Path { admit, refuse, either };

constexpr const char* name_of(Path path) { return path == Path::admit ? "admit" : "refuse"; }

/// How many decisions a Loop makes in one call.
inline constexpr std::size_t stride = 8192;

/// Makes decisions number `first` to `first + stride`, and returns how many were admitted.
using Loop = std::function<std::size_t(std::size_t first)>;

/// `decide(number)` is inlined into the loop, for weir and its peers alike.
template <class Decide>
Loop loop_of(Decide decide) {
  return [decide = std::move(decide)](std::size_t first) __attribute__((flatten)) {
    std::size_t admitted = 0;
    for (std::size_t number = first; number < first + stride; ++number) admitted += decide(number) ? 1 : 0;
    return admitted;
  };
}

/// Nanoseconds for a decision, as one thread sees it.
struct Times {
  double ours = 0;
  double other = 0;
};

/// Times the two in turn, several times over, and gives their medians. Throws if either strays from `path`.
Times race(std::string_view name, const Loop& ours, const Loop& other, Path path, int threads = 1);

struct Entrant {
  Loop loop{};
  Path path = Path::admit;
  std::string name{};
};

/// The same for any number of loops, in short rounds and by CPU time.
std::vector<double> sprint(std::span<const Entrant> entrants);

/// The CPU time that this thread has used.
double cpu_nanoseconds();

/// Makes the compiler work out a value that nothing else reads.
template <class Value>
void keep(Value value) {
  asm volatile("" : : "r"(value));
}

}  // namespace weir::bench
