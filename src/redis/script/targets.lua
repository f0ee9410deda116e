-- Reads a list whose items start with a key, and then an ask unless the key's `form` is named. Gives each item's
-- fields with a cell and an ask in their places, or false if a key is spoiled; and where the list ends.

return function(text, at, layout, form)
  local items, sound, count = {}, true
  count, at = struct.unpack('<H', text, at)
  for index = 1, count do
    local item = { struct.unpack(layout, text, at) }
    at = item[#item]
    if not form then item[2] = use('asks')(item[2]) end
    item[1] = use('cells').open(item[1], form and use(form) or item[2].rule.kernel)
    items[index], sound = item, sound and item[1]
  end
  return sound and items, at
end
