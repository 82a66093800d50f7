# Used when this folder is added with `dsh plugin --profile web add <folder>`.
- insert:
    - id: wakeful
      name: wakeful
