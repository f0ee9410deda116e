-- Exact arithmetic on whole numbers that are not negative. One below 2^53 is a plain number. A larger one is a list
-- of 24-bit digits, lowest first.

local type, floor = type, math.floor
local BASE, PLAIN = 2 ^ 24, 2 ^ 53

local function digits_of(number)
  if type(number) == 'table' then return number end
  local digits = {}
  while number > 0 do
    digits[#digits + 1] = number % BASE
    number = floor(number / BASE)
  end
  return digits
end

-- The nearest double, give or take a few units in its last place.
local function rounded(number)
  if type(number) == 'number' then return number end
  local sum = 0
  for at = #number, 1, -1 do
    sum = sum * BASE + number[at]
  end
  return sum
end

-- Passes carries and borrows up. Each digit must be within 2^52 of zero, and the number not negative.
local function tidied(digits)
  local carry, at = 0, 1
  while digits[at] or carry > 0 do
    local digit = (digits[at] or 0) + carry
    digits[at] = digit % BASE
    carry, at = (digit - digits[at]) / BASE, at + 1
  end
  while digits[#digits] == 0 do
    digits[#digits] = nil
  end
  local plain = rounded(digits)
  return plain < PLAIN and plain or digits
end

local function combined(left, sign, right)
  local sum = {}
  left, right = digits_of(left), digits_of(right)
  for at = 1, math.max(#left, #right) do
    sum[at] = (left[at] or 0) + sign * (right[at] or 0)
  end
  return tidied(sum)
end

local function less(left, right)
  if type(left) == 'number' then return type(right) == 'table' or left < right end
  if type(right) == 'number' then return false end
  if #left ~= #right then return #left < #right end
  for at = #left, 1, -1 do
    if left[at] ~= right[at] then return left[at] < right[at] end
  end
  return false
end

local function plus(left, right)
  if type(left) == 'number' and type(right) == 'number' and left + right < PLAIN then return left + right end
  return combined(left, 1, right)
end

local function less_or_zero(from, amount)
  if not less(amount, from) then return 0 end
  return type(from) == 'number' and from - amount or combined(from, -1, amount)
end

local function times(left, right)
  if type(left) == 'number' and type(right) == 'number' and left * right < PLAIN then return left * right end
  local product = {}
  left, right = digits_of(left), digits_of(right)
  for low = 1, #left do
    for high = 1, #right do
      product[low + high - 1] = (product[low + high - 1] or 0) + left[low] * right[high]
    end
  end
  return tidied(product)
end

-- Gives the quotient and the remainder. Each round takes out a guess that is a little low, and gains some 45 bits.
local function divide(dividend, divisor)
  local quotient = 0
  while type(dividend) == 'table' and not less(dividend, divisor) do
    local guess = math.max(floor(rounded(dividend) / rounded(divisor) * (1 - 2 ^ -46)), 1)
    if guess >= PLAIN then guess = digits_of(guess) end
    quotient, dividend = plus(quotient, guess), less_or_zero(dividend, times(guess, divisor))
  end
  if type(dividend) == 'table' or type(divisor) == 'table' then return quotient, dividend end
  local remainder = dividend % divisor
  return plus(quotient, (dividend - remainder) / divisor), remainder
end

local function divide_up(dividend, divisor)
  local quotient, remainder = divide(dividend, divisor)
  return remainder == 0 and quotient or plus(quotient, 1)
end

local function least(left, right)
  return less(right, left) and right or left
end

return {
  rounded = rounded,
  less = less,
  least = least,
  plus = plus,
  less_or_zero = less_or_zero,
  times = times,
  divide = divide,
  divide_up = divide_up,
}
