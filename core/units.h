#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace orrery {

[[noreturn]] void throw_time_overflow();
[[noreturn]] void throw_size_overflow();

// A count of picoseconds. Arithmetic that passes 2^63 ps (106 days) throws an InputError.
struct Time {
  std::int64_t ps = 0;

  static constexpr Time never() { return {std::numeric_limits<std::int64_t>::max()}; }
  // Rounds up to a picosecond, so that no transfer beats its bandwidth. The factor forgives floating-point error.
  static Time from_seconds(double seconds) {
    const double exact = seconds * 1e12 * (1 - 1e-15);
    if (!(exact < 9.2e18)) throw_time_overflow();
    const auto whole = static_cast<std::int64_t>(exact);
    return {whole + (static_cast<double>(whole) < exact ? 1 : 0)};
  }
  [[nodiscard]] constexpr double seconds() const { return static_cast<double>(ps) / 1e12; }
  [[nodiscard]] Time scaled(double factor) const { return factor == 1 ? *this : from_seconds(seconds() * factor); }

  friend Time operator+(Time a, Time b) {
    if (__builtin_add_overflow(a.ps, b.ps, &a.ps)) throw_time_overflow();
    return a;
  }
  friend Time operator*(Time a, std::int64_t count) {
    if (__builtin_mul_overflow(a.ps, count, &a.ps)) throw_time_overflow();
    return a;
  }
  friend constexpr Time operator-(Time a, Time b) { return {a.ps - b.ps}; }
  Time& operator+=(Time other) {
    *this = *this + other;
    return *this;
  }
  friend constexpr auto operator<=>(Time, Time) = default;
};

// A duration on a clock that ticks once a `quantum`: rounded down to whole ticks, or up to a picosecond if it is zero.
Time quantised(double seconds, Time quantum);

struct Bytes {
  std::int64_t count = 0;

  // The nearest whole number of bytes.
  static Bytes from(double count) {
    if (!(count < 9.2e18)) throw_size_overflow();
    return {__builtin_llround(count)};
  }
  [[nodiscard]] constexpr double real() const { return static_cast<double>(count); }

  friend Bytes operator+(Bytes a, Bytes b) {
    if (__builtin_add_overflow(a.count, b.count, &a.count)) throw_size_overflow();
    return a;
  }
  friend Bytes operator*(Bytes a, std::int64_t times) {
    if (__builtin_mul_overflow(a.count, times, &a.count)) throw_size_overflow();
    return a;
  }
  friend constexpr Bytes operator-(Bytes a, Bytes b) { return {a.count - b.count}; }
  friend constexpr Bytes operator/(Bytes a, std::int64_t parts) { return {a.count / parts}; }
  Bytes& operator+=(Bytes other) {
    *this = *this + other;
    return *this;
  }
  friend constexpr auto operator<=>(Bytes, Bytes) = default;
};

struct Bandwidth {
  double bytes_per_second = 0;

  static constexpr Bandwidth unlimited() { return {std::numeric_limits<double>::infinity()}; }
  friend constexpr Bandwidth operator*(Bandwidth a, double factor) { return {a.bytes_per_second * factor}; }
  friend constexpr auto operator<=>(Bandwidth, Bandwidth) = default;
};

struct FlopRate {
  double per_second = 0;
  friend constexpr auto operator<=>(FlopRate, FlopRate) = default;
};

inline Time operator/(Bytes size, Bandwidth rate) { return Time::from_seconds(size.real() / rate.bytes_per_second); }

// Each throws an InputError whose message continues "KEY is 'TEXT', ...".
Time parse_time(std::string_view text);
Bytes parse_bytes(std::string_view text);
Bandwidth parse_bandwidth(std::string_view text);
FlopRate parse_flop_rate(std::string_view text);

// Text that parses back to the same value.
std::string exact(Time time);
std::string exact(Bytes size);
std::string exact(Bandwidth rate);
std::string exact(FlopRate rate);

// Four significant digits, in the unit that a person would choose.
std::string rounded(Time time);
std::string rounded(Bytes size);
std::string rounded(Bandwidth rate);

inline namespace literals {
constexpr Time operator""_ns(unsigned long long n) { return {static_cast<std::int64_t>(n) * 1'000}; }
constexpr Time operator""_us(unsigned long long n) { return {static_cast<std::int64_t>(n) * 1'000'000}; }
constexpr Time operator""_ms(unsigned long long n) { return {static_cast<std::int64_t>(n) * 1'000'000'000}; }
constexpr Bytes operator""_B(unsigned long long n) { return {static_cast<std::int64_t>(n)}; }
constexpr Bytes operator""_MB(unsigned long long n) { return {static_cast<std::int64_t>(n) * 1'000'000}; }
constexpr Bytes operator""_GB(unsigned long long n) { return {static_cast<std::int64_t>(n) * 1'000'000'000}; }
constexpr Bytes operator""_KiB(unsigned long long n) { return {static_cast<std::int64_t>(n) << 10}; }
constexpr Bytes operator""_MiB(unsigned long long n) { return {static_cast<std::int64_t>(n) << 20}; }
constexpr Bytes operator""_GiB(unsigned long long n) { return {static_cast<std::int64_t>(n) << 30}; }
constexpr Bandwidth operator""_GBps(unsigned long long n) { return {static_cast<double>(n) * 1e9}; }
}  // namespace literals

}  // namespace orrery
