// Runs every fuzzing target on its seeds, and on a few truncations of each.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "fuzz.hpp"

int main(int /*argc*/, char** argv) {
  namespace fs = std::filesystem;
  const fs::path seeds = argv[1];
  const auto& targets = weir::fuzz::targets();
  weir::fuzz::require(std::distance(fs::directory_iterator(seeds), {}) == std::ssize(targets),
                      "each folder of seeds needs a target that includes fuzz.hpp, and each target a folder");
  for (const auto& [name, run] : targets) {
    for (const fs::path& file : fs::directory_iterator(seeds / name)) {
      std::cerr << file << '\n';
      std::ifstream in(file, std::ios::binary);
      const std::vector<std::uint8_t> seed(std::istreambuf_iterator<char>(in), {});
      for (const std::size_t size : {seed.size(), seed.size() * 3 / 4, seed.size() / 3, std::size_t{0}}) {
        run(seed.data(), size);
      }
    }
  }
}
