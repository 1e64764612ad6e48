#pragma once

// The interfaces of three small shared libraries, each of which is built in two releases.

/// An object of the library's own class, which callers reach only through its virtual table.
class Meter {
 public:
  virtual ~Meter() = default;
  virtual long tick() = 0;
  [[nodiscard]] virtual long twice(long value) const = 0;
};

extern "C" {

// libsample_base.so, which has no build id, and which only libsample.so calls.
long base_scale(long value);
void base_set_scale(long scale);

// libsample.so.
extern long sample_offset;
extern const char sample_anchor;
struct Solver;
struct Chain;

long sample_square(long value);
double sample_weigh(long a, long b, long c, long d, long e, long f, long on_stack, double x,
                    double y);
long sample_scale(long value);
long sample_from_table(unsigned index);
long sample_from_static(unsigned index);
long sample_dispatched(long value);
long sample_counted(long value);
bool sample_is_negate(long (*function)(long));
long sample_negate(long value);

void sample_set_scale(long scale);
void sample_set_precision(int digits);
int sample_precision();
void sample_set_threads(int count);
int sample_threads();
void sample_make_settings();
void sample_set_tolerance(long value);
long sample_tolerance();
int sample_open(long value);
long sample_read(int handle);
void sample_start();
long sample_started();
long sample_random();
long sample_next_id();
long sample_next_ticket();
long sample_with_offset(long value);
long sample_salted(int salt, long value);
long sample_scaled_once(long scale, long value);
long sample_stepped(double step, long index);
long (*sample_find_counter())();

int sample_connect();
long sample_probe();
void sample_enter_root();
void sample_set_zone();
void sample_set_locale();
void sample_catch_signal();
long sample_first_number(char* text);
long sample_next_number();

Solver* sample_new_solver(long state);
void sample_free_solver(Solver* solver);
long sample_advance(Solver* solver);
long sample_state(const Solver* solver);
/// Its state is the last of `words` numbers, in the last of `links` blocks.
Chain* sample_new_chain(long links, long words);
long sample_advance_chain(Chain* chain);
long sample_chain_state(const Chain* chain);
Meter* sample_meter();
long* sample_new_pair(long first, long second);

// libsample_plugin.so, which is opened at run time.
long plugin_triple(long value);
long plugin_next();
long plugin_count();
bool plugin_is_count(long (*function)());
}
