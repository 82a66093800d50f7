"""DeepSeek Harness (dsh): adapter, installer, importer and relay."""
