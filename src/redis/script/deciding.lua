-- Decide, as far as it leaves no record. granting.lua has the rest.

local ask_at, open = use('asks'), use('cells').open
local ACQUIRE, PEEK, CHARGE = 0, 1, 2
local SPOILED = '\1'

-- The wants of the step in hand. `aheads` count other nodes' waiters too.
local count, cells, asks, aheads, calls, staying = 0, { false }, { false }, { 0 }, { '' }, {}

-- False if the key cannot be read.
local function want(index, key, ask_number, call)
  local ask = ask_at(ask_number)
  local cell = open(key, ask.rule.kernel)
  if not cell then return false end
  count, cells[index], asks[index], calls[index] = index, cell, ask, call
  aheads[index] = cell.queue and ask.ahead + use('queue').ahead(cell, ask.priority) or ask.ahead
  return true
end

local function readings()
  local text = ''
  for index = 1, count do
    local cell, ask, ahead = cells[index], asks[index], aheads[index]
    local paused_until = cell.paused_until or 0
    text = text .. struct.pack('<dddddd', paused_until, ahead - ask.ahead, cell.form.describe(cell, ask, ahead))
  end
  return text
end

-- Gives the longest delay if every want passes. Those with a call join their key's queue or leave it.
local function weigh()
  local longest = 0
  for index = 1, count do
    local cell, ask = cells[index], asks[index]
    local passes, delay = false, nil
    if not cell.paused_until then passes, delay = cell.form.passes(cell, ask, aheads[index]) end
    if calls[index] ~= '' then
      local leaves = passes and staying[index] == 0 or ask.cost > ask.rule.size
      use('queue')[leaves and 'leave' or 'join'](cell, ask, calls[index])
    end
    if not passes then
      longest = nil
    elseif longest and delay and delay > longest then
      longest = delay
    end
  end
  return longest
end

-- Decides identical requests. The result has how many passed, the readings before the first, and those after the
-- last if only some passed. One peek stands for any number.
local function decide_many(action, repeats)
  local before, passed = readings(), 0
  if action == PEEK then return (weigh() and '\0\0\1' or '\0\0\0') .. before end
  while passed < repeats and (action == CHARGE or weigh()) do
    for index = 1, count do
      local cell, ask = cells[index], asks[index]
      cell.form.commit(cell, ask, ask.cost)
      cell.dirty = true
    end
    passed = passed + 1
  end
  return string.char(0, 0, passed) .. before .. (passed > 0 and passed < repeats and readings() or '')
end

-- For the plain decisions that main.lua cannot do itself.
local function plainly(text, at)
  local repeats, wants = text:byte(at, at + 1)
  for index = 1, wants do
    local key, ask = text:byte(at + 2 * index, at + 2 * index + 1)
    if not want(index, key, ask, '') then return SPOILED end
  end
  return decide_many(repeats == 0 and PEEK or ACQUIRE, repeats)
end

local function decide(text, at)
  local repeats, action, recorded, wants = text:byte(at, at + 3)
  local sound = true
  count, at = 0, at + 4
  for index = 1, wants do
    local key, ask, call
    key, ask, staying[index], call, at = struct.unpack('<hHBI4c0', text, at)
    sound = want(index, key, ask, call) and sound
  end
  if recorded == 1 then return use('granting').decide(action, sound and wants, text, at) end
  return sound and decide_many(action, repeats) or SPOILED, at
end

return { decide = decide, plainly = plainly, want = want, readings = readings, weigh = weigh, cells = cells,
         asks = asks, aheads = aheads, calls = calls }
