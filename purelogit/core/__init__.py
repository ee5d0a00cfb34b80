"""Matrix, the textbook updates, Newton's method, and training, scoring and saving a model.

This package imports nothing outside itself, and uses only the Python that MicroPython supports.
Its files are small because MicroPython compiles a whole file at once. In each group below, read
the module before the colon first.

Textbook updates   textbook: objectives, class_labels, arguments, examples
Textbook runs      trainers: training_loop, bound_step, safe_newton, direction, random_numbers
A run's result     trace: predictions, divergence, divergence_errors
Linear algebra     matrix: diagonal, lu, vectors, shapes, conversion, indexing, display
Newton's method    newton: cholesky
A complete trainer train: train_loss, train_columns, train_existence, train_data, train_errors,
                          train_estimate, train_saved_form, train_heap, deferred_model
A fitted model     model: scoring, ordinal, constraints, statistics, model_errors
Encoding a row     terms: factors, transforms, splines, words, expressions, operators, centering
Parsing a cell     column_format: labels, booleans, numerals, symbols, dates
Online learning    online: posterior, softmax_posterior, posterior_mode, compact_vectors,
                           outcomes, online_statistics, learn_errors
Loading            load: json_reader, deserialize, deserialize_extras, saved_covariance, schema,
                         migrations, load_errors
Saving             save: json_writer
Shared             special (sigmoid and softmax): errors, compat, stubs
Annotations only   type_aliases: textbook_types
"""
