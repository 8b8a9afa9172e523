//! Tables, and checked views of them.
