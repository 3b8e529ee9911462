//! Each case is a change, and the words of what an audit with no tool says of it.
