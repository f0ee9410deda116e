-- The steps that charge: Decide and Take.

local now, DONE, SPOILED, ask_at = run.now, run.DONE, run.SPOILED, run.ask
local pack, unpack_at, char, concat = struct.pack, struct.unpack, string.char, table.concat
local open = use('cells').open
local ACQUIRE, PEEK, CHARGE = 0, 1, 2
local REFUSED, RECALLED = '\0\0\0', '\0\1'
local MEMO_LIFE = 60e6

local deciding = {}

-- The wants of the step in hand. `aheads` count other nodes' waiters too.
local count, cells, asks, aheads, calls = 0, {}, {}, {}, {}

local function want(index, key, ask_index, call)
  local ask = ask_at(ask_index)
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
    text = text .. pack('<dddddd', cell.paused_until or 0, ahead - ask.ahead, cell.form.describe(cell, ask, ahead))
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
      use('queue')[(passes or ask.cost > ask.rule.size) and 'leave' or 'join'](cell, ask, calls[index])
    end
    if not passes then
      longest = nil
    elseif longest and delay and delay > longest then
      longest = delay
    end
  end
  return longest
end

-- Gives a receipt: the generation, the mark, and for a state that is one string, that before and after.
local function charge_with_receipt(cell, ask, cost, no_debt)
  local save = cell.form.save
  local before = save and save(cell) or ''
  local mark = cell.form.commit(cell, ask, cost, no_debt)
  cell.dirty = true
  return pack('<I7I7Bc0c0', cell.generation or 0, mark, #before, before, save and save(cell) or '')
end

-- Decides `repeats` identical requests that leave no record. The result has how many passed, the readings before
-- the first, and those after the last if only some passed. One peek stands for any number.
local function decide_many(action, repeats)
  local before, passed = readings(), 0
  if action == PEEK then return char(0, 0, weigh() and 1 or 0) .. before end
  while passed < repeats and (action == CHARGE or weigh()) do
    for index = 1, count do
      local cell, ask = cells[index], asks[index]
      cell.form.commit(cell, ask, ask.cost)
      cell.dirty = true
    end
    passed = passed + 1
  end
  return char(0, 0, passed) .. before .. (passed > 0 and passed < repeats and readings() or '')
end

-- For main.lua, where a count of 0 is a peek.
function deciding.plainly(key, repeats, ask)
  if not want(1, key, ask, '') then return SPOILED end
  return decide_many(repeats == 0 and PEEK or ACQUIRE, repeats)
end

-- Charges every want, and gives their receipts.
local function grant(tenant, go_at, no_debt)
  local receipts = {}
  for index = 1, count do
    local cell, ask, receipt = cells[index], asks[index], ''
    if cell.form.leased then
      cell.form.set_lease(cell, tenant, cell.form.lease_of(cell, tenant), go_at + ask.life)
    else
      receipt = charge_with_receipt(cell, ask, ask.cost, no_debt)
    end
    receipts[index] = char(#receipt) .. receipt
  end
  return concat(receipts)
end

local function recall(memo)
  for index = 1, count do
    if calls[index] ~= '' then use('queue').leave(cells[index]) end
  end
  return RECALLED .. pack('<I4', #memo.body) .. memo.body
end

-- Decides a request that may take slots or leave records.
local function decide_one(action, sound, text, at)
  local into_debt, least_delay, tenant, memo_key, memo_text, ticket_key, life, shortest_life, ticket_text, rest =
    unpack_at('<Bdc13hI4c0hddI4c0', text, at)
  local memo = memo_key ~= 0 and open(memo_key, use('records').memo)
  local ticket = ticket_key ~= 0 and open(ticket_key, use('records').ticket)
  if not sound or memo_key ~= 0 and not memo or ticket_key ~= 0 and not ticket then return SPOILED, rest end
  if memo and memo.ends > now then return recall(memo), rest end
  if action == PEEK then return decide_many(PEEK, 1), rest end

  local before, delay = readings(), action == CHARGE and 0 or weigh()
  if not delay then return REFUSED .. before, rest end
  local go_at = now + math.max(delay, least_delay)
  local receipts = grant(tenant, go_at, action == CHARGE and into_debt == 0)
  if memo then memo.ends, memo.body, memo.dirty = now + MEMO_LIFE, pack('<d', go_at) .. memo_text, true end
  if ticket then
    ticket.body = pack('<dddI4', go_at + shortest_life, life, shortest_life, #ticket_text) .. ticket_text .. receipts
    ticket.ends, ticket.dirty, ticket.deleted = go_at + life, true, false
  end
  return char(0, 0, 1) .. before .. receipts, rest
end

function deciding.decide(text, at)
  local repeats, action, recorded, wants = text:byte(at, at + 3)
  local sound = true
  count, at = 0, at + 4
  for index = 1, wants do
    local key, ask, call
    key, ask, call, at = unpack_at('<hHI4c0', text, at)
    sound = want(index, key, ask, call) and sound
  end
  if recorded == 1 then return decide_one(action, sound, text, at) end
  return sound and decide_many(action, repeats) or SPOILED, at
end

function deciding.take(text, at)
  local key, ask_index, most, rest = unpack_at('<hHd', text, at)
  if not want(1, key, ask_index, '') then return SPOILED, rest end
  local cell, ask, before = cells[1], asks[1], readings()
  local taken = cell.paused_until and 0 or math.min(most, cell.form.remaining(cell, ask) - aheads[1])
  if taken < ask.cost then return DONE .. before .. pack('<dB', 0, 0), rest end
  local receipt = charge_with_receipt(cell, ask, taken)
  return DONE .. before .. pack('<dBc0', taken, #receipt, receipt), rest
end

return deciding
