#include "loadgen/decode/decompressor.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <new>

namespace eleventh::loadgen {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

class Zlib final : public Decompressor {
 public:
  ~Zlib() override { inflateEnd(&stream_); }

 private:
  // Servers that say "deflate" send a zlib header or none, and the first byte tells.
  void start(unsigned char first) {
    constexpr unsigned char kGzipMagic = 0x1F;
    constexpr int kZlibOrGzip = MAX_WBITS + 32;
    const bool has_header = first == kGzipMagic || (first & 0x8FU) == Z_DEFLATED;
    if (inflateInit2(&stream_, has_header ? kZlibOrGzip : -MAX_WBITS) != Z_OK) {
      throw std::bad_alloc();
    }
  }

  std::optional<std::size_t> decompress(std::string_view& input, std::span<unsigned char> output) override {
    if (stream_.state == nullptr) {
      start(*bytes_of(input));
    }
    stream_.next_in = bytes_of(input);
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = output.data();
    stream_.avail_out = static_cast<uInt>(output.size());
    const int result = inflate(&stream_, Z_SYNC_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    if (result == Z_STREAM_END) {
      inflateReset(&stream_);  // Another gzip member may follow.
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
      return std::nullopt;
    }
    return output.size() - stream_.avail_out;
  }

  z_stream stream_{};
};

class Brotli final : public Decompressor {
 public:
  ~Brotli() override { BrotliDecoderDestroyInstance(state_); }

 private:
  std::optional<std::size_t> decompress(std::string_view& input, std::span<unsigned char> output) override {
    const unsigned char* in = bytes_of(input);
    unsigned char* out = output.data();
    std::size_t in_left = input.size();
    std::size_t out_left = output.size();
    const auto result = BrotliDecoderDecompressStream(state_, &in_left, &in, &out_left, &out, nullptr);
    input.remove_prefix(input.size() - in_left);
    if (result == BROTLI_DECODER_RESULT_ERROR || (result == BROTLI_DECODER_RESULT_SUCCESS && in_left > 0)) {
      return std::nullopt;
    }
    return output.size() - out_left;
  }

  BrotliDecoderState* state_ = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
};

class Zstd final : public Decompressor {
 public:
  Zstd() {
    constexpr int kLargestWindowLog = 23;  // 8 MiB, by RFC 9659.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, kLargestWindowLog);
  }
  ~Zstd() override { ZSTD_freeDCtx(context_); }

 private:
  std::optional<std::size_t> decompress(std::string_view& input, std::span<unsigned char> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const bool damaged = ZSTD_isError(ZSTD_decompressStream(context_, &out, &in)) != 0;
    input.remove_prefix(in.pos);
    return damaged ? std::nullopt : std::optional(out.pos);
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::create(std::string_view encoding) {
  if (encoding == "gzip" || encoding == "x-gzip" || encoding == "deflate") {
    return std::make_unique<Zlib>();
  }
  if (encoding == "br") {
    return std::make_unique<Brotli>();
  }
  return encoding == "zstd" ? std::make_unique<Zstd>() : nullptr;
}

bool Decompressor::feed(std::string_view bytes, const std::function<void(std::string_view)>& on_output) {
  std::array<unsigned char, 16384> output;  // Filled by decompress().
  std::size_t total = 0;
  for (bool has_more = !bytes.empty(); has_more;) {
    const std::optional<std::size_t> size = decompress(bytes, output);
    total += size.value_or(0);
    if (!size || total > kMostOutput) {
      return false;
    }
    if (*size > 0) {
      on_output({reinterpret_cast<const char*>(output.data()), *size});
    }
    has_more = !bytes.empty() || *size == output.size();
  }
  return true;
}

}  // namespace eleventh::loadgen
