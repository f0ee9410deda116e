#include "redis/client/reply.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>

#include "redis/client/transport.hpp"

namespace weir::redis::transport {

bool Reply::is_error() const { return node_ && node_->type == REDIS_REPLY_ERROR; }
bool Reply::is_string() const { return node_ && node_->type == REDIS_REPLY_STRING; }
std::int64_t Reply::number() const { return node_ ? node_->integer : 0; }
std::size_t Reply::size() const { return node_ ? node_->elements : 0; }

std::string_view Reply::text() const {
  return node_ && node_->str != nullptr ? std::string_view(node_->str, node_->len) : std::string_view();
}

Reply Reply::operator[](std::size_t index) const {
  return index < size() ? Reply({node_, node_->element[index]}) : Reply();
}

std::string_view Reply::code() const {
  if (!is_error()) return {};
  std::string_view error = text();
  // ERR Error running script (call to f_...): @user_script:1: @user_script: 1: -OOM command not allowed...
  const std::size_t inner = error.starts_with("ERR Error running script") ? error.find(": -") : std::string::npos;
  if (inner != std::string::npos) error.remove_prefix(inner + 3);
  return error.substr(0, error.find(' '));
}

std::string Reply::printable() const {
  std::string line(text().substr(0, 300));
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return line;
}

ReplyReader::ReplyReader() : reader_(::redisReaderCreate(), ::redisReaderFree) {
  if (!reader_) throw Broken("out of memory");
}

void ReplyReader::feed(std::string_view bytes) {
  fed_since_reply_ += bytes.size();
  if (fed_since_reply_ > largest_reply) throw Broken("it sent a reply of more than 64 MiB");
  if (::redisReaderFeed(reader_.get(), bytes.data(), bytes.size()) != REDIS_OK) throw Broken("out of memory");
}

std::optional<Reply> ReplyReader::next() {
  void* reply = nullptr;
  if (::redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) throw Broken("it does not speak Redis's protocol");
  if (reply == nullptr) return std::nullopt;
  fed_since_reply_ = 0;
  return Reply({static_cast<redisReply*>(reply), ::freeReplyObject});
}

}  // namespace weir::redis::transport
