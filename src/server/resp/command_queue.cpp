#include "server/resp/command_queue.hpp"

#include <cstring>

#include "server/resp/writer.hpp"

namespace weir::server::resp {

void CommandQueue::push(Words words) {
  put(words.size());
  for (const std::string_view word : words) {
    put(word.size());
    packed_ += word;
  }
  if (++size_ > max_commands || packed_.size() > max_bytes) {
    throw Rejection("ERR MULTI may hold 10000 commands and 2 MiB at most");
  }
  if (!allowance_.resize(packed_.size())) throw Rejection("OOM too many large commands are queued at once");
}

Words CommandQueue::front() {
  after_front_ = front_;
  words_.resize(take(after_front_));
  for (std::string_view& word : words_) {
    const std::size_t size = take(after_front_);
    word = std::string_view(packed_).substr(after_front_, size);
    after_front_ += size;
  }
  return words_;
}

void CommandQueue::pop() {
  front_ = after_front_;
  if (--size_ == 0) clear();
}

void CommandQueue::clear() {
  packed_.clear();
  if (packed_.capacity() > Allowance::uncounted_bytes) packed_.shrink_to_fit();
  allowance_.resize(0);
  size_ = front_ = 0;
}

void CommandQueue::put(std::size_t number) {
  const auto narrow = static_cast<std::uint32_t>(number);
  packed_.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

std::size_t CommandQueue::take(std::size_t& at) const {
  std::uint32_t number = 0;
  std::memcpy(&number, &packed_[at], sizeof number);
  at += sizeof number;
  return number;
}

}  // namespace weir::server::resp
