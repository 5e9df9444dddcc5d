from combocast.cli import main

raise SystemExit(main())
