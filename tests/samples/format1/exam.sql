BEGIN TRANSACTION;
CREATE TABLE candidates (
	number INTEGER NOT NULL, 
	extra_time DOUBLE NOT NULL, 
	id TEXT NOT NULL, 
	link_hash TEXT NOT NULL, 
	name TEXT NOT NULL, 
	sittings TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id), 
	UNIQUE (link_hash)
);
INSERT INTO "candidates" VALUES(1,0.0,'done','fc276eca5a69d122e5721371d081a82acc615878971f36b23e340abec923a3ab','','[{"started":1799065951.2889605,"stages":[{"testlet":"T3","orders":[[1,0],[0,1],[1,0],[0,1]],"choices":[0,0,0,0],"stamps":[1799065951.2927017,1799065951.2927017,1799065951.2927017,1799065951.2927017],"score":4}],"decision":"pass","ending":"decided","finished":1799065951.294109}]');
INSERT INTO "candidates" VALUES(2,0.0,'open','6d7cf971376e39955771f6ba9888e1b2244f947f231431cfda280f751aa60d0e','','[{"started":1799065951.2953997,"stages":[{"testlet":"T3","orders":[[1,0],[0,1],[0,1],[0,1]],"choices":[0,0,0,0],"stamps":[1799065951.2968805,1799065951.2968805,1799065951.2968805,1799065951.2968805],"score":null}],"decision":null,"ending":null,"finished":null}]');
INSERT INTO "candidates" VALUES(3,0.0,'new','eca6fcb9f8237710b36b168fb9d8ba65c2e67a92662684bac08aa38388287076','','[{"started":null,"stages":[],"decision":null,"ending":null,"finished":null}]');
CREATE TABLE exam (
	id INTEGER NOT NULL, 
	time_limit DOUBLE, 
	title TEXT NOT NULL, 
	base_url TEXT NOT NULL, 
	"plan" TEXT NOT NULL, 
	questions TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "exam" VALUES(1,NULL,'Mastery test','http://127.0.0.1:8000','{
 "format": "plan",
 "format_version": 1,
 "ogive_version": "0.1.0",
 "cut_theta": 0.0,
 "rule": "two-point",
 "metric": "posterior",
 "stages": [
  {
   "fail_at_most": 1,
   "pass_at_least": 4,
   "fail_below": 0.20788285303543022,
   "pass_from": 0.802240706376671
  },
  {
   "fail_at_most": 3,
   "pass_at_least": 6,
   "fail_below": 0.29030702758855936,
   "pass_from": 0.7700977084634999
  },
  {
   "fail_at_most": 7,
   "pass_at_least": 8,
   "fail_below": 0.5,
   "pass_from": 0.5
  }
 ],
 "testlets": [
  {
   "name": "T1",
   "items": [
    "Q2",
    "Q3",
    "Q5",
    "Q12"
   ],
   "first_stage": 1,
   "last_stage": 3
  },
  {
   "name": "T2",
   "items": [
    "Q1",
    "Q4",
    "Q8",
    "Q9"
   ],
   "first_stage": 1,
   "last_stage": 3
  },
  {
   "name": "T3",
   "items": [
    "Q6",
    "Q7",
    "Q10",
    "Q11"
   ],
   "first_stage": 1,
   "last_stage": 3
  }
 ],
 "bank": {
  "items": [
   {
    "name": "Q1",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.2604043160863199,
     "difficulty": 1.3,
     "guessing": 0.23146255595638401
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q2",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.1817232850540071,
     "difficulty": 1.0636363636363637,
     "guessing": 0.12436612478971036
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q3",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.433480871889996,
     "difficulty": -0.3545454545454546,
     "guessing": 0.21485520803589273
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q4",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.2538577882597008,
     "difficulty": 0.3545454545454545,
     "guessing": 0.14283523067833268
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q5",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.068315016920905,
     "difficulty": 0.5909090909090908,
     "guessing": 0.23221325990548525
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q6",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.336960513100428,
     "difficulty": 0.11818181818181817,
     "guessing": 0.19038995863238192
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q7",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.6921501718304504,
     "difficulty": 0.8272727272727274,
     "guessing": 0.15896254576986002
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q8",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.547700437760404,
     "difficulty": -0.8272727272727274,
     "guessing": 0.1749493387556956
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q9",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.024358118984365,
     "difficulty": -0.5909090909090909,
     "guessing": 0.12368155724891018
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q10",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 0.8901588333314131,
     "difficulty": -0.11818181818181817,
     "guessing": 0.1361568259449433
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q11",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.0451719155411627,
     "difficulty": -1.3,
     "guessing": 0.20718117391017193
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   },
   {
    "name": "Q12",
    "subscale": null,
    "keys": [],
    "omit_codes": [],
    "options": [],
    "codes": [
     0.0,
     1.0
    ],
    "min_score": null,
    "max_score": null,
    "scored": true,
    "sequential": false,
    "model": "3pl",
    "parameters": {
     "discrimination": 1.2340870856551138,
     "difficulty": -1.0636363636363637,
     "guessing": 0.20413463650465252
    },
    "passage": null,
    "enemies": [],
    "extra": {}
   }
  ],
  "origin": "table",
  "scaling": 1.0,
  "population": null,
  "estimator": "wle",
  "policy": {
   "blank": null,
   "missing": [],
   "omitted": [],
   "not_reached": false,
   "form": null
  },
  "forms": {},
  "standard": null,
  "subscores": null
 },
 "belief": {
  "prior": [
   0.5,
   0.5
  ],
  "master": [
   false,
   true
  ],
  "likelihoods": [
   [
    [
     0.07532928304712151,
     0.00247485081084731
    ],
    [
     0.3078873607359239,
     0.04700248711900181
    ],
    [
     0.3945361862085801,
     0.2507857850463084
    ],
    [
     0.19218280315627098,
     0.4540092056426326
    ],
    [
     0.030064366852103508,
     0.24572767138120985
    ]
   ],
   [
    [
     0.07532928304712151,
     0.00247485081084731
    ],
    [
     0.3078873607359239,
     0.04700248711900181
    ],
    [
     0.3945361862085801,
     0.2507857850463084
    ],
    [
     0.19218280315627098,
     0.4540092056426326
    ],
    [
     0.030064366852103508,
     0.24572767138120985
    ]
   ],
   [
    [
     0.07532928304712151,
     0.00247485081084731
    ],
    [
     0.3078873607359239,
     0.04700248711900181
    ],
    [
     0.3945361862085801,
     0.2507857850463084
    ],
    [
     0.19218280315627098,
     0.4540092056426326
    ],
    [
     0.030064366852103508,
     0.24572767138120985
    ]
   ]
  ]
 }
}
','[{"item":"Q1","subscale":null,"stem":"<p>What is 0 + 1?</p>\n","letters":["A","B"],"options":["1","99"],"key":0,"shuffle":true},{"item":"Q2","subscale":null,"stem":"<p>What is 1 + 1?</p>\n","letters":["A","B"],"options":["2","99"],"key":0,"shuffle":true},{"item":"Q3","subscale":null,"stem":"<p>What is 2 + 1?</p>\n","letters":["A","B"],"options":["3","99"],"key":0,"shuffle":true},{"item":"Q4","subscale":null,"stem":"<p>What is 3 + 1?</p>\n","letters":["A","B"],"options":["4","99"],"key":0,"shuffle":true},{"item":"Q5","subscale":null,"stem":"<p>What is 4 + 1?</p>\n","letters":["A","B"],"options":["5","99"],"key":0,"shuffle":true},{"item":"Q6","subscale":null,"stem":"<p>What is 5 + 1?</p>\n","letters":["A","B"],"options":["6","99"],"key":0,"shuffle":true},{"item":"Q7","subscale":null,"stem":"<p>What is 6 + 1?</p>\n","letters":["A","B"],"options":["7","99"],"key":0,"shuffle":true},{"item":"Q8","subscale":null,"stem":"<p>What is 7 + 1?</p>\n","letters":["A","B"],"options":["8","99"],"key":0,"shuffle":true},{"item":"Q9","subscale":null,"stem":"<p>What is 8 + 1?</p>\n","letters":["A","B"],"options":["9","99"],"key":0,"shuffle":true},{"item":"Q10","subscale":null,"stem":"<p>What is 9 + 1?</p>\n","letters":["A","B"],"options":["10","99"],"key":0,"shuffle":true},{"item":"Q11","subscale":null,"stem":"<p>What is 10 + 1?</p>\n","letters":["A","B"],"options":["11","99"],"key":0,"shuffle":true},{"item":"Q12","subscale":null,"stem":"<p>What is 11 + 1?</p>\n","letters":["A","B"],"options":["12","99"],"key":0,"shuffle":true}]');
CREATE TABLE log (
	number INTEGER NOT NULL, 
	candidate TEXT, 
	event TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "log" VALUES(1,NULL,'{"event":"create","time":1799065951.262469,"seal":"ffc94eadde622529d536c40bca7f81cb8086006a3dae66c0b714461ef03acf0c"}');
INSERT INTO "log" VALUES(2,'done','{"event":"extend","time":1799065951.2704449,"attempt":1,"minutes":0.0}');
INSERT INTO "log" VALUES(3,'open','{"event":"extend","time":1799065951.2704678,"attempt":1,"minutes":0.0}');
INSERT INTO "log" VALUES(4,'new','{"event":"extend","time":1799065951.2704804,"attempt":1,"minutes":0.0}');
INSERT INTO "log" VALUES(5,'done','{"event":"draw","time":1799065951.2889605,"attempt":1,"testlet":"T3","orders":[[1,0],[0,1],[1,0],[0,1]]}');
INSERT INTO "log" VALUES(6,'done','{"event":"answer","time":1799065951.2927017,"attempt":1,"question":0,"option":0,"stamp":1799065951.2927017}');
INSERT INTO "log" VALUES(7,'done','{"event":"answer","time":1799065951.2927017,"attempt":1,"question":1,"option":0,"stamp":1799065951.2927017}');
INSERT INTO "log" VALUES(8,'done','{"event":"answer","time":1799065951.2927017,"attempt":1,"question":2,"option":0,"stamp":1799065951.2927017}');
INSERT INTO "log" VALUES(9,'done','{"event":"answer","time":1799065951.2927017,"attempt":1,"question":3,"option":0,"stamp":1799065951.2927017}');
INSERT INTO "log" VALUES(10,'done','{"event":"submit","time":1799065951.294109,"attempt":1,"score":4,"decision":"pass"}');
INSERT INTO "log" VALUES(11,'open','{"event":"draw","time":1799065951.2953997,"attempt":1,"testlet":"T3","orders":[[1,0],[0,1],[0,1],[0,1]]}');
INSERT INTO "log" VALUES(12,'open','{"event":"answer","time":1799065951.2968805,"attempt":1,"question":0,"option":0,"stamp":1799065951.2968805}');
INSERT INTO "log" VALUES(13,'open','{"event":"answer","time":1799065951.2968805,"attempt":1,"question":1,"option":0,"stamp":1799065951.2968805}');
INSERT INTO "log" VALUES(14,'open','{"event":"answer","time":1799065951.2968805,"attempt":1,"question":2,"option":0,"stamp":1799065951.2968805}');
INSERT INTO "log" VALUES(15,'open','{"event":"answer","time":1799065951.2968805,"attempt":1,"question":3,"option":0,"stamp":1799065951.2968805}');
CREATE TABLE ogive_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT ogive_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "ogive_version" VALUES('1');
CREATE TRIGGER exam_no_update BEFORE UPDATE ON exam BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END;
CREATE TRIGGER exam_no_delete BEFORE DELETE ON exam BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END;
CREATE TRIGGER log_no_update BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END;
CREATE TRIGGER log_no_delete BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END;
COMMIT;
