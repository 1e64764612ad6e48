#pragma once

// Two shared libraries that generated programs call.

extern "C" {

// The one that has state. Each option starts as 0.
void set_option(int number, int value);
int option(int number);
/// Returns the handle of a new tally.
int open_tally();
/// Returns the new total, or -1 if the tally is not open.
int add_to_tally(int handle, int amount);

// The one that has none.
int digit_sum(unsigned long number);
}
