// Max-pool in two passes: down the window's rows into a line of keys, then along that line.
#include <limits>

#include "core/kernels.hpp"
#include "cpu/specialize.hpp"
#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"
#include "max_pool/problem.hpp"

namespace sp::SP_TARGET {
namespace {

template <class T>
class Pooler {
  using Keys =
      std::conditional_t<sizeof(T) == 4, Ints, std::conditional_t<sizeof(T) == 2, Shorts, Bytes>>;
  using Key = LaneOf<Keys>;
  static constexpr int64_t kStep = kLanesOf<Keys>;

 public:
  Pooler(const MaxPool& problem, Arena& arena) : problem_(problem) {
    const Windows& columns = problem.columns;
    const int64_t lanes = problem.input.lanes;
    slides_ = columns.reach() <= 64 && problem.input.padded_channels() == problem.input.channels &&
              (columns.stride == 1 || (columns.stride == 2 && lanes == 1));
    margin_ = slides_ ? (columns.reach() - 1) * lanes : 0;
    pitch_ = round_up(problem.input.width * lanes + margin_, kStep);
    band_ = greater<int64_t>(4096 / sizeof(Key) / pitch_, 1);
    lines_ = arena.take<Key>(round_up(margin_, kStep) + band_ * pitch_ + 3 * kStep);
  }

  void pool(const T* input, T* output, Range rows) {
    const MaxPool problem = problem_;
    const int64_t length = problem.input.width * problem.input.lanes;
    const int64_t output_length = problem.output.width * problem.output.lanes;
    const T* const input_end = input + problem.input.elements();
    Key* const lines = lines_ + round_up(margin_, kStep);
    fill(lines_, margin_ + kStep);
    int64_t plane = rows.begin / problem.output.height;
    auto window = static_cast<int32_t>(rows.begin % problem.output.height);
    for (int64_t first = rows.begin; first < rows.end; first += band_) {
      const int64_t count = lesser(band_, rows.end - first);
      for (int64_t index = 0; index < count; ++index) {
        const Span inside = problem.rows.inside(window, problem.input.height);
        const T* from = input + (plane * problem.input.height + inside.begin) * length;
        Key* line = lines + index * pitch_;
        const int64_t step = problem.rows.dilation * length;
        with_constant_if_small<5>(ceil_div(inside.size(), problem.rows.dilation), [&](auto size) {
          for (int64_t at = 0; at < length; at += kStep) {
            Keys best = load_within<Keys>(from + at, input_end - from - at);
            for (int32_t row = 1; row < size; ++row) {
              const T* next = from + at + row * step;
              best = maximum(best, load_within<Keys>(next, input_end - next));
            }
            store(line + at, best);
          }
        });
        fill(line + length, pitch_ - length);
        if (++window == problem.output.height) window = 0, ++plane;
      }
      for (int64_t index = 0; index < count; ++index) {
        const int64_t row = first + index;
        const int64_t room = (rows.end - row) * output_length;
        if (slides_) {
          slide(lines + index * pitch_, output + row * output_length, room);
        } else {
          const int64_t block = row / problem.output.height % problem.output.blocks;
          step(lines + index * pitch_, output + row * output_length, room,
               problem.output.channels - block * problem.output.lanes);
        }
      }
    }
  }

 private:
  static void fill(Key* keys, int64_t count) {
    for (int64_t at = 0; at < count; at += kStep) {
      store(keys + at, broadcast<Keys>(std::numeric_limits<Key>::min()));
    }
  }

  void slide(const Key* line, T* output, int64_t room) const {
    const Windows columns = problem_.columns;
    const int64_t lanes = problem_.input.lanes;
    const int64_t length = problem_.output.width * lanes;
    line -= columns.padding * lanes;
    with_constant_if_small<5>(columns.size, [&](auto size) {
      const auto windows_at = [&](int64_t at) {
        Keys best = load<Keys>(line + at);
        for (int32_t column = 1; column < size; ++column) {
          best = maximum(best, load<Keys>(line + at + column * columns.dilation * lanes));
        }
        return best;
      };
      for (int64_t at = 0; at < length; at += kStep) {
        store_within(output + at, room - at,
                     columns.stride == 1
                         ? windows_at(at)
                         : even_lanes(windows_at(2 * at), windows_at(2 * at + kStep)));
      }
    });
  }

  void step(const Key* line, T* output, int64_t room, int64_t channels) const {
    const Windows columns = problem_.columns;
    const int64_t lanes = problem_.input.lanes;
    for (int32_t window = 0; window < problem_.output.width; ++window) {
      const Span inside = columns.inside(window, problem_.input.width);
      for (int64_t lane = 0; lane < lanes; lane += kStep) {
        Keys best = load<Keys>(line + inside.begin * lanes + lane);
        for (int32_t x = inside.begin + columns.dilation; x < inside.end; x += columns.dilation) {
          best = maximum(best, load<Keys>(line + x * lanes + lane));
        }
        const int64_t at = window * lanes + lane;
        store_within(output + at, room - at, keep_first(channels - lane, best));
      }
    }
  }

  const MaxPool& problem_;
  bool slides_;
  int64_t margin_;
  int64_t pitch_;
  int64_t band_;
  Key* lines_;
};

int64_t output_rows(const MaxPool& problem) {
  return problem.output.images * problem.output.blocks * problem.output.height;
}

int32_t tasks_for(const MaxPool& problem, int32_t threads) {
  return task_count(threads, output_rows(problem), problem.input.elements());
}

}  // namespace

int64_t workspace_bytes(const MaxPool& problem, int32_t threads) {
  return tasks_for(problem, threads) * with_type(problem.type, [&](auto element) {
           return scratch_bytes<Pooler<decltype(element)>>(problem);
         });
}

DeviceError run(const MaxPool& problem, const Launch& launch) {
  const int32_t tasks = tasks_for(problem, launch.threads);
  with_type(problem.type, [&](auto element) {
    using T = decltype(element);
    run_tasks<Pooler<T>>(problem, launch, launch.workspace, tasks, [&](auto& pooler, int32_t task) {
      pooler.pool(static_cast<const T*>(launch.inputs[0]), static_cast<T*>(launch.output),
                  share(output_rows(problem), task, tasks));
    });
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
