// Gives each thread V channels of one pixel of a batch of H x W x C images.
#pragma once

// Neighbouring threads take neighbours in memory: pixels if images are planar, else channels.
template <int H, int W, int CHANNELS, int V, bool IS_PLANAR>
struct OutputPixel {
  int image, h, w, channel, row;

  __device__ __forceinline__ explicit OutputPixel(unsigned thread) {
    constexpr unsigned VECTORS = CHANNELS / V, PIXELS = H * W;
    const unsigned pixel = IS_PLANAR ? thread % PIXELS : thread / VECTORS % PIXELS;
    image = thread / (PIXELS * VECTORS), h = pixel / W, w = pixel % W;
    channel = (IS_PLANAR ? thread / PIXELS % VECTORS : thread % VECTORS) * V;
    row = image * PIXELS + pixel;
  }
};
