-- The nodes that wait for a key, by priority and then by arrival, and messages to nodes.

local now = run.now
local PLACE_LIFE, MOST_PLACES = 2e6, 256
local LAYOUT = '<c16BI5I7I4c0'

local queue = { node = ARGV[3]:sub(1, 16) }
local messages = {}

function queue.load(cell, value, at)
  local places = {}
  while at <= #value do
    local node, priority, cost, ends, text, rest = struct.unpack(LAYOUT, value, at)
    if ends > now then
      places[#places + 1] = { node = node, priority = priority, cost = cost, ends = ends, text = text }
    end
    at = rest
  end
  cell.queue = places
end

function queue.save(cell)
  local parts = {}
  for index, place in ipairs(cell.queue) do
    parts[index] = struct.pack(LAYOUT, place.node, place.priority, place.cost, place.ends, #place.text, place.text)
  end
  return table.concat(parts)
end

function queue.expiry(cell)
  local latest = 0
  for _, place in ipairs(cell.queue) do
    latest = math.max(latest, place.ends)
  end
  return latest
end

-- What other nodes need before this one may go.
function queue.ahead(cell, priority)
  local total = 0
  for _, place in ipairs(cell.queue) do
    if place.node == queue.node or place.priority < priority then break end
    total = total + place.cost
  end
  return total
end

local function own_place(cell)
  for index, place in ipairs(cell.queue or {}) do
    if place.node == queue.node then return place, index end
  end
end

function queue.leave(cell)
  local place, index = own_place(cell)
  if not place then return end
  table.remove(cell.queue, index)
  cell.dirty, cell.has_news = true, cell.has_news or index == 1
end

function queue.join(cell, ask, text)
  local place = own_place(cell)
  if not place or place.priority ~= ask.priority then
    queue.leave(cell)
    local places = cell.queue or {}
    local index = #places + 1
    while index > 1 and places[index - 1].priority < ask.priority do
      index = index - 1
    end
    if index > MOST_PLACES then return end
    place = { node = queue.node, priority = ask.priority }
    table.insert(places, index, place)
    cell.queue, places[MOST_PLACES + 1] = places, nil
  end
  place.cost, place.ends, place.text = ask.cost, now + PLACE_LIFE, text
  cell.dirty = true
end

function queue.tell(node, text)
  messages[#messages + 1], run.has_messages = { ARGV[3]:sub(17) .. node, text }, true
end

function queue.publish()
  for _, message in ipairs(messages) do
    redis.pcall('PUBLISH', unpack(message)) -- an ACL may forbid it
  end
end

function queue.call_first(cell)
  local first = cell.queue[1]
  if first then queue.tell(first.node, first.text) end
end

return queue
