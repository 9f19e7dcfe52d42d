"""The prompt assembler: values in, labelled sections out."""
